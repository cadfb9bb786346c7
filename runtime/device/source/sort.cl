/* A stable merge sort of rows of 64-bit keys, each with its original place. Every element finds its own new
 * place, by counting those that come before it. */

/* The key of each element of x. Complemented keys sort in descending order. */
KERNEL(1) make_keys(ADDRESS(keys), ADDRESS(x), i64 count, i64 descends)
{
    LOCATE(keys); LOCATE(x);
    i64 at = ELEMENT_OF_THREAD;
    if (at >= count)
        return;
    Value value = READ(AT(Bits, x, at));
    AT(u64, keys, at) = descends ? ~KEY(value) : KEY(value);
}

/* Sorts each run of `width` elements. `unused` gives it the parameters of merge_runs. */
KERNEL(1) sort_runs(ADDRESS(keys), ADDRESS(order), ADDRESS(old_keys), ADDRESS(unused), i64 count, DIVISOR(length),
                    i64 width)
{
    LOCATE(keys); LOCATE(order); LOCATE(old_keys);
    i64 at = ELEMENT_OF_THREAD, row = at;
    if (at >= count)
        return;
    i64 place = TAKE(row, length), start = at - place, first = place & -width, to = first;
    u64 key = AT(u64, old_keys, at);
    for (i64 other = first; other < min(first + width, length); other++) {
        u64 other_key = AT(u64, old_keys, start + other);
        to += other_key < key || (other_key == key && other < place);
    }
    AT(u64, keys, start + to) = key;
    AT(i64, order, start + to) = place;
}

/* Merges each two sorted runs of `width` elements. Among equal keys, those of the first run come first. */
KERNEL(1) merge_runs(ADDRESS(keys), ADDRESS(order), ADDRESS(old_keys), ADDRESS(old_order), i64 count,
                     DIVISOR(length), i64 width)
{
    LOCATE(keys); LOCATE(order); LOCATE(old_keys); LOCATE(old_order);
    i64 at = ELEMENT_OF_THREAD, row = at;
    if (at >= count)
        return;
    i64 place = TAKE(row, length), start = at - place;
    bool in_second = (place & width) != 0;
    i64 other = min((place & -width) ^ width, length), low = other, high = min(other + width, length);
    u64 key = AT(u64, old_keys, at);
    while (low < high) {
        i64 middle = (low + high) / 2;
        u64 middle_key = AT(u64, old_keys, start + middle);
        if (middle_key < key || (in_second && middle_key == key))
            low = middle + 1;
        else
            high = middle;
    }
    i64 to = start + (place & ~width) + low - other;
    AT(u64, keys, to) = key;
    AT(i64, order, to) = AT(i64, old_order, at);
}
