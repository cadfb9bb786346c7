/* Windows, one thread for each piece of the result. geometry.cl comes first, with an `Index` of 64 bits. */

/* The element of x at a place of the dilated input, or -1 for padding. */
FUNCTION i64 element_at(i64 place, i64 places, i64 spacing, i64 magic)
{
    return find_element(&place, places, spacing, magic) ? place : -1;
}
#define ELEMENT_AT(place, axis) element_at(place, all_places[axis], spacings[axis], spacing_magics[axis])

/* Writes the windows of some output positions as rows [groups, taps, channels], which turns a conv into a
 * matrix product. It moves a `Piece` at a time, which is one element or a vector of channels. */
#define DEFINE_UNFOLD(name, Piece, zero)                                                                     \
    KERNEL(1) name(ADDRESS(rows), ADDRESS(x), WINDOW_PARAMETERS, i64 count, i64 first_row, DIVISOR(channels), \
                   DIVISOR(groups))                                                                          \
    {                                                                                                        \
        LOCATE(rows); LOCATE(x);                                                                             \
        WINDOW_ARRAYS;                                                                                       \
        i64 at = ELEMENT_OF_THREAD, rest = at, taps[RANK];                                                   \
        if (at >= count)                                                                                     \
            return;                                                                                          \
        i64 channel = TAKE(rest, channels);                                                                  \
        UNROLL for (int i = RANK - 1; i >= 0; i--) taps[i] = take_coordinate(&rest, windows[i], window_magics[i]); \
        channel += TAKE(rest, groups) * channels;                                                            \
        i64 from = channel * channel_stride;                                                                 \
        bool inside = true;                                                                                  \
        rest += first_row;                                                                                   \
        UNROLL for (int i = RANK - 1; i >= 0; i--) {                                                         \
            i64 position = take_coordinate(&rest, outputs[i], output_magics[i]);                             \
            i64 element = ELEMENT_AT(position * strides[i] - lows[i] + taps[i] * dilations[i], i);           \
            inside &= element >= 0;                                                                          \
            from += element * x_strides[i];                                                                  \
        }                                                                                                    \
        AT(Piece, rows, at) = inside ? AT(const Piece, x, from + rest * image_stride) : zero;                \
    }

#ifdef UNFOLDS
DEFINE_UNFOLD(unfold, Bits, (Bits)0)
DEFINE_UNFOLD(unfold_vectors, uint4, ZERO_WORDS)
#else

/* The taps from `first` up to `end` are those whose places lie within the input. */
FUNCTION i64 taps_before(i64 place, i64 start, i64 dilation, i64 window)
{
    i64 distance = max(place - start, (i64)0);
    return min(dilation == 1 ? distance : (distance + dilation - 1) / dilation, window);
}

FUNCTION void load_lanes(Total *values, int lanes, GLOBAL const Bits *from)
{
    u32 words[4];
    if (lanes > 1)
        load_words(words, 4, from);
    UNROLL for (int j = 0; j < lanes; j++) values[j] = READ(lanes > 1 ? (Bits)LANE(words, j) : *from);
}

/* Adds `count` elements of x to the totals, each times its weight if there are any. */
FUNCTION void accumulate(Total *totals, int lanes, i64 count, GLOBAL const Bits *x, i64 x_step,
                         GLOBAL const Bits *weights, i64 weight_step)
{
    for (; count > 0; count--, x += x_step, weights += weight_step) {
        Total values[LANES];
        load_lanes(values, lanes, x);
#ifdef HAS_WEIGHTS
        Total factors[LANES];
        load_lanes(factors, lanes, weights);
        UNROLL for (int j = 0; j < lanes; j++) totals[j] = MULTIPLY_ADD(values[j], factors[j], totals[j]);
#else
        UNROLL for (int j = 0; j < lanes; j++) totals[j] = COMBINE(totals[j], values[j]);
#endif
    }
}

/* A thread computes `lanes` neighbouring elements of the result, which has its channels last. More than one needs
 * groups of one channel and one filter, and no spacing; only then does the epilogue run here. A conv's weights are
 * [window..., channels, filters]. RANK is 3, with axes of size 1 in front where there are fewer. */
#define DEFINE_SLIDE(name, lanes)                                                                            \
    KERNEL(1) name(ADDRESS(result), ADDRESS(x), ADDRESS(weights), EPILOGUE_ADDRESSES WINDOW_PARAMETERS,      \
                   i64 count, DIVISOR(filters), DIVISOR(group_filters), i64 channels EPILOGUE_NUMBERS)       \
    {                                                                                                        \
        LOCATE(result); LOCATE(x); LOCATE(weights); LOCATE_EPILOGUE;                                         \
        WINDOW_ARRAYS;                                                                                       \
        i64 at = ELEMENT_OF_THREAD * lanes, rest = at, start[RANK], first[RANK], end[RANK];                  \
        if (at >= count)                                                                                     \
            return;                                                                                          \
        const i64 filter = TAKE(rest, filters), group = divide_i64(filter, group_filters, group_filters_magic); \
        UNROLL for (int i = RANK - 1; i >= 0; i--) {                                                         \
            start[i] = take_coordinate(&rest, outputs[i], output_magics[i]) * strides[i] - lows[i];          \
            first[i] = taps_before(0, start[i], dilations[i], windows[i]);                                   \
            end[i] = taps_before(all_places[i], start[i], dilations[i], windows[i]);                         \
        }                                                                                                    \
        GLOBAL const Bits *image = &AT(Bits, x, rest * image_stride + group * channels * channel_stride);    \
        const i64 tap_step = channels * filters;                                                             \
        Total totals[LANES];                                                                                 \
        UNROLL for (int j = 0; j < lanes; j++) totals[j] = IDENTITY;                                         \
        for (i64 a = first[0]; a < end[0]; a++) {                                                            \
            for (i64 b = first[1]; b < end[1]; b++) {                                                        \
                const i64 plane = ELEMENT_AT(start[0] + a * dilations[0], 0);                                \
                const i64 line = ELEMENT_AT(start[1] + b * dilations[1], 1);                                 \
                GLOBAL const Bits *from = image + plane * x_strides[0] + line * x_strides[1];                \
                GLOBAL const Bits *taps = &AT(Bits, weights, (a * windows[1] + b) * windows[2] * tap_step + filter); \
                if (lanes > 1)                                                                               \
                    accumulate(totals, lanes, end[2] - first[2],                                             \
                               from + (start[2] + first[2] * dilations[2]) * x_strides[2],                   \
                               dilations[2] * x_strides[2], taps + first[2] * tap_step, tap_step);           \
                for (i64 c = first[2]; lanes == 1 && c < end[2]; c++) {                                      \
                    const i64 element = ELEMENT_AT(start[2] + c * dilations[2], 2);                          \
                    if ((plane | line | element) >= 0)                                                       \
                        accumulate(totals, 1, channels, from + element * x_strides[2], channel_stride,       \
                                   taps + c * tap_step, filters);                                            \
                }                                                                                            \
            }                                                                                                \
        }                                                                                                    \
        if (lanes > 1)                                                                                       \
            FINISH_VECTOR(totals, at)                                                                        \
        else                                                                                                 \
            AT(Bits, result, at) = BITS(totals[0]);                                                          \
    }

DEFINE_SLIDE(slide, 1)
DEFINE_SLIDE(slide_vectors, LANES)
#endif
