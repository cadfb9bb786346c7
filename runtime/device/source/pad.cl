/* Along each axis, element i of x goes to low + i * spacing of the result, and the rest is the fill.
 * Without any padding, that copies a tensor from one set of strides to another. */

KERNEL(1) pad(ADDRESS(result), ADDRESS(x), ADDRESS(fill), i64 count, LIST(size), LIST(magic), LIST(low),
              LIST(spacing), LIST(stride), LIST(x_size), LIST(x_stride))
{
    LOCATE(result); LOCATE(x); LOCATE(fill);
    const i64 sizes[] = ITEMS(size), magics[] = ITEMS(magic), lows[] = ITEMS(low), spacings[] = ITEMS(spacing);
    const i64 strides[] = ITEMS(stride), x_sizes[] = ITEMS(x_size), x_strides[] = ITEMS(x_stride);
    i64 rest = ELEMENT_OF_THREAD, to = 0;
    if (rest >= count)
        return;
    u64 from = 0;
    bool inside = true;
    UNROLL for (int axis = RANK - 1; axis >= 0; axis--) {
        i64 coordinate = take_coordinate(&rest, sizes[axis], magics[axis]);
        u64 place = (u64)coordinate - (u64)lows[axis];
        if (spacings[axis] != 1) {
            inside &= place % (u64)spacings[axis] == 0;
            place /= (u64)spacings[axis];
        }
        inside &= coordinate >= lows[axis] && place < (u64)x_sizes[axis];
        to += coordinate * strides[axis];
        from += place * (u64)x_strides[axis];
    }
    AT(Bits, result, to) = inside ? AT(Bits, x, (i64)from) : AT(Bits, fill, 0);
}
