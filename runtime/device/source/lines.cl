/* The primitives that work along one axis of a dense x[outer, length, inner]. 2^bits threads share a line. */

#define FIND_LINE                                                                                            \
    const int place = THREAD & ((1 << bits) - 1);                                                            \
    const i64 line = ELEMENT_OF_THREAD >> bits, end = line < lines ? length : 0;                             \
    i64 outer = line;                                                                                        \
    i64 start = TAKE(outer, inner);                                                                          \
    start += outer * length * inner

DEFINE_REDUCTION(largest, u64, LARGER, 0)

/* The largest key, and then the first place that has it, which is the largest complement of one. */
KERNEL(1) argmax(ADDRESS(result), ADDRESS(x), i64 lines, i64 length, DIVISOR(inner), i64 bits)
{
    LOCATE(result); LOCATE(x);
    SHARED u64 shared[THREADS];
    FIND_LINE;
    u64 own_key = 0, own_place = ~(u64)place;
    for (i64 i = place; i < end; i += 1 << bits) {
        Value value = READ(AT(Bits, x, start + i * inner));
        if (KEY(value) > own_key)
            own_key = KEY(value), own_place = ~(u64)i;
    }
    u64 key = own_key;
    largest_group(&key, 1, 0, (int)bits, shared);
    u64 first = key == own_key ? own_place : 0;
    largest_group(&first, 1, 0, (int)bits, shared);
    if (line < lines && place == 0)
        AT(i64, result, line) = (i64)~first;
}

#ifdef COMBINE
/* Each thread has a part of the line. It first totals that, and then starts from the totals before it. */
KERNEL(1) scan(ADDRESS(result), ADDRESS(x), i64 lines, i64 length, DIVISOR(inner), i64 bits)
{
    LOCATE(result); LOCATE(x);
    SHARED Total totals[THREADS];
    FIND_LINE;
    const i64 part = (length + (1 << bits) - 1) >> bits, first = place * part, last = min(first + part, end);
    Total total = IDENTITY;
    for (i64 i = first; bits && i < last; i++)
        total = COMBINE(total, (Total)READ(AT(Bits, x, start + i * inner)));
    totals[THREAD] = total;
    BARRIER();
    total = IDENTITY;
    for (int before = THREAD - place; before < THREAD; before++)
        total = COMBINE(total, totals[before]);
    for (i64 i = first; i < last; i++) {
        total = COMBINE(total, (Total)READ(AT(Bits, x, start + i * inner)));
        AT(Bits, result, start + i * inner) = BITS(total);
    }
}
#endif
