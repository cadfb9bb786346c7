/* What product.cl and window.cl share: where the windows lie along RANK spatial axes, and how a result leaves a
 * thread. Along one axis, tap k of output position o reads place o * stride - low + k * dilation of the dilated
 * input, whose element i is at place i * spacing. `Index` is i32 or i64. */

#define WINDOW_PARAMETERS                                                                                    \
    LIST(output), LIST(output_magic), LIST(window), LIST(window_magic), LIST(spacing), LIST(spacing_magic),  \
        LIST(stride), LIST(low), LIST(dilation), LIST(places), LIST(x_stride), i64 image_stride,             \
        i64 channel_stride
#define WINDOW_ARRAYS                                                                                        \
    const i64 outputs[] = ITEMS(output), output_magics[] = ITEMS(output_magic), windows[] = ITEMS(window);   \
    const i64 window_magics[] = ITEMS(window_magic), strides[] = ITEMS(stride), lows[] = ITEMS(low);         \
    const i64 dilations[] = ITEMS(dilation), spacings[] = ITEMS(spacing), all_places[] = ITEMS(places);      \
    const i64 spacing_magics[] = ITEMS(spacing_magic), x_strides[] = ITEMS(x_stride)

/* Takes the innermost coordinate off a flat position, as take_coordinate does. */
FUNCTION Index take_index(Index *position, i64 size, i64 magic)
{
    Index rest = sizeof(Index) == 4 ? divide_i32((i32)*position, size, magic) : divide_i64(*position, size, magic);
    Index coordinate = *position - rest * (Index)size;
    *position = rest;
    return coordinate;
}

/* Turns a place along an axis into the element of x that is there. Returns false for padding. */
FUNCTION bool find_element(Index *place, i64 places, i64 spacing, i64 magic)
{
    bool inside = sizeof(Index) == 4 ? (u32)*place < (u32)places : (u64)*place < (u64)places;
    return inside && (!IS_SPACED || take_index(place, spacing, magic) == 0);
}
#define FIND_ELEMENT(place, axis) find_element(&place, all_places[axis], spacings[axis], spacing_magics[axis])

#define LANES (16 / (int)sizeof(Bits)) /* of a vector */

/* A source with an epilogue has these from `epilogue_source`. */
#ifndef EPILOGUE
#define EPILOGUE_ADDRESSES
#define EPILOGUE_NUMBERS
#define LOCATE_EPILOGUE
#define EPILOGUE
#define KEEPS_RESULT true
#endif

/* Rounds a vector of totals, which belongs at an aligned element of `result`, and takes it through the epilogue. */
#define FINISH_VECTOR(totals, element)                                                                       \
    {                                                                                                        \
        u32 finished[4] = {0};                                                                               \
        UNROLL for (int j = 0; j < LANES; j++) SET_LANE(finished, j, BITS((totals)[j]));                     \
        const Index finished_at = element;                                                                   \
        if (KEEPS_RESULT)                                                                                    \
            store_words(finished, 4, &AT(Bits, result, finished_at));                                        \
        EPILOGUE                                                                                             \
    }
