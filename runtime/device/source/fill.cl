/* Writes numbers that follow from sizes alone. */

KERNEL(1) list(ADDRESS(result), i64 count, LIST(number))
{
    LOCATE(result);
    const i64 numbers[] = ITEMS(number);
    UNROLL for (int i = 0; i < RANK; i++)
        if (THREAD == i && i < count)
            AT(Bits, result, i) = (Bits)numbers[i];
}

KERNEL(1) iota(ADDRESS(result), i64 count)
{
    LOCATE(result);
    i64 at = ELEMENT_OF_THREAD;
    if (at < count)
        AT(Bits, result, at) = (Bits)at;
}
