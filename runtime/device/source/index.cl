/* Gathers and scatters. x is [batches, RANK indexed axes, piece], and the index holds tuples of RANK
 * coordinates, each of which selects one piece. */

/* The number of the piece of x that a tuple selects, or -1. */
FUNCTION i64 find_piece(GLOBAL const char *index, i64 tuple, i64 batch, const i64 *sizes, i64 first_axis,
                        GLOBAL char *status, i64 step)
{
    i64 piece = batch;
    UNROLL for (int axis = 0; axis < RANK; axis++) {
        i64 given = (i64)AT(const IndexType, index, tuple * RANK + axis);
        i64 place = checked_index(given, (IndexType)-1 < 0, first_axis + axis, sizes[axis], status, step);
        if (place < 0)
            return -1;
        piece = piece * sizes[axis] + place;
    }
    return piece;
}

/* The result is [batches, tuples, piece]. All batches share their tuples where `batch_tuples` is 0. Without
 * `copies` the result is empty, and the indices are only checked. A thread takes GATHERED elements: one, or the two
 * that share a byte. */
KERNEL(1) gather(ADDRESS(result), ADDRESS(x), ADDRESS(index), ADDRESS(status), i64 step, i64 first_axis,
                 LIST(size), i64 count, DIVISOR(piece), DIVISOR(tuples), i64 batch_tuples, i64 copies)
{
    LOCATE(result); LOCATE(x); LOCATE(index); LOCATE(status);
    const i64 sizes[] = ITEMS(size);
    const i64 first = ELEMENT_OF_THREAD * GATHERED;
    Bits bits = 0;
    for (int i = 0; i < GATHERED && first + i < count; i++) {
        i64 batch = first + i, element = TAKE(batch, piece), tuple = TAKE(batch, tuples);
        i64 found = find_piece(index, batch * batch_tuples + tuple, batch, sizes, first_axis, status, step);
        if (copies && found >= 0)
            bits |= GATHERED == 1 ? AT(Bits, x, found * piece + element) : PACKED_AT(x, found * piece + element) << 4 * i;
    }
    if (copies && first < count)
        AT(Bits, result, ELEMENT_OF_THREAD) = bits;
}

/* A scatter applies the updates of one piece in their order, so it sorts them by piece first. These are the
 * keys for that. */
KERNEL(1) find_pieces(ADDRESS(keys), ADDRESS(index), ADDRESS(status), i64 step, i64 first_axis, LIST(size),
                      i64 count)
{
    LOCATE(keys); LOCATE(index); LOCATE(status);
    const i64 sizes[] = ITEMS(size);
    i64 at = ELEMENT_OF_THREAD;
    if (at < count)
        AT(i64, keys, at) = find_piece(index, at, 0, sizes, first_axis, status, step);
}

/* Of the sorted tuples that select one piece, the first applies the updates of all. */
KERNEL(1) scatter(ADDRESS(result), ADDRESS(updates), ADDRESS(keys), ADDRESS(order), i64 count, DIVISOR(piece),
                  i64 tuples)
{
    LOCATE(result); LOCATE(updates); LOCATE(keys); LOCATE(order);
    i64 at = ELEMENT_OF_THREAD;
    if (at >= count)
        return;
    i64 element = TAKE(at, piece), found = AT(i64, keys, at);
    if (found < 0 || (at > 0 && AT(i64, keys, at - 1) == found))
        return;
    Bits bits = AT(Bits, result, found * piece + element);
    for (; at < tuples && AT(i64, keys, at) == found; at++) {
        Bits update = AT(Bits, updates, AT(i64, order, at) * piece + element);
#ifdef COMBINE
        Total old = READ(bits), given = READ(update);
        update = BITS(COMBINE(old, given));
#endif
        bits = update;
    }
    AT(Bits, result, found * piece + element) = bits;
}
