/* The routine for argsort. Each row is a task. Its elements become unsigned keys, which are radix sorted.
 * Where only a small front part of the result is read, as in a top-k, the entries so far are sorted now and
 * then, and cut down to that part. The last of them is a bound, and few later elements get past it. */
#include "runtime/cpu/lines.h"
#include "runtime/cpu/routines.h"

#include <math.h>
#include <string.h>

enum {
    FEW_ENTRIES = 48,
    DIGIT_BITS = 8,
    DIGITS = 1 << DIGIT_BITS,
    SELECTED_SHARE = 4,
    LEAST_SPARE_ENTRIES = 8, /* of a selection: the room beyond the wanted ones */
    CYCLES_FOR_AN_ENTRY = 20
};

typedef struct SortEntry {
    uint64_t key;
    int64_t index;
} SortEntry;

typedef struct Row {
    const char *elements;
    DType dtype;
    int64_t length;
    bool descends;
} Row;

/* Keys order as the floats do, with both zeros equal and NaN last. `sign` is the sign's bit. */
INLINE uint64_t key_of_float(uint64_t bits, uint64_t sign, bool is_nan)
{
    uint64_t size = bits & (sign - 1);
    return is_nan ? 2 * sign - 1 : bits & sign ? sign - size : sign + size;
}

INLINE uint64_t ascending_key(const Row *row, int64_t at)
{
    if (row->dtype == F32) {
        uint32_t bits;
        memcpy(&bits, row->elements + 4 * at, sizeof bits);
        return key_of_float(bits, 1U << 31, (bits & INT32_MAX) > 0x7F800000);
    }
    Scalar x = scalar_load(row->dtype, row->elements, at);
    return row->dtype == F64 ? key_of_float(x.u, 1ULL << 63, isnan(x.f))
                             : x.u ^ (uint64_t)dtype_is_signed(row->dtype) << 63;
}

INLINE SortEntry entry_at(const Row *row, int64_t at)
{
    return (SortEntry){row->descends ? ~ascending_key(row, at) : ascending_key(row, at), at};
}

static void sort_by_insertion(SortEntry *entries, int64_t count)
{
    for (int64_t i = 1; i < count; i++) {
        SortEntry entry = entries[i];
        int64_t at = i;
        for (; at > 0 && entries[at - 1].key > entry.key; at--)
            entries[at] = entries[at - 1];
        entries[at] = entry;
    }
}

static void sort_by_digit(const SortEntry *from, SortEntry *to, int64_t count, uint64_t least, int shift)
{
    int64_t starts[DIGITS + 1] = {0};
    for (int64_t i = 0; i < count; i++)
        starts[((from[i].key - least) >> shift) % DIGITS + 1]++;
    for (int digit = 0; digit < DIGITS; digit++)
        starts[digit + 1] += starts[digit];
    for (int64_t i = 0; i < count; i++)
        to[starts[((from[i].key - least) >> shift) % DIGITS]++] = from[i];
}

/* Only the digits of the keys' range are sorted by, so small integers take one pass or two. */
static void sort_stably(SortEntry *entries, int64_t count, SortEntry *spare)
{
    if (count <= FEW_ENTRIES) {
        sort_by_insertion(entries, count);
        return;
    }
    uint64_t least = UINT64_MAX, most = 0;
    for (int64_t i = 0; i < count; i++) {
        least = MIN(least, entries[i].key);
        most = MAX(most, entries[i].key);
    }
    SortEntry *from = entries, *to = spare;
    for (int shift = 0; shift < 64 && (most - least) >> shift; shift += DIGIT_BITS) {
        sort_by_digit(from, to, count, least, shift);
        to = from;
        from = to == entries ? spare : entries;
    }
    if (from != entries)
        memcpy(entries, from, (size_t)count * sizeof *entries);
}

/* `entries` holds the first `wanted` elements, sorted. Afterwards it holds the `wanted` first of the row. */
static void select_from_rest(const LineLoops *loops, const Row *row, SortEntry *entries, int64_t wanted,
                             SortEntry *spare)
{
    const float *floats = row->dtype == F32 ? (const void *)row->elements : NULL;
    int64_t count = wanted, room = wanted + MAX(wanted, LEAST_SPARE_ENTRIES);
    for (int64_t at = wanted; at < row->length;) {
        if (floats)
            at += loops->skip_within(floats + at, row->length - at, floats[entries[wanted - 1].index],
                                     !row->descends);
        uint64_t bound = entries[wanted - 1].key;
        for (int64_t end = MIN(at + LINE_FLOATS, row->length); at < end; at++) {
            entries[count] = entry_at(row, at);
            count += entries[count].key < bound;
        }
        if (count >= room || at == row->length) {
            sort_stably(entries, count, spare);
            count = wanted;
        }
    }
}

static Work bind(const Job *job)
{
    int64_t length = job_parameter(job, SORT_LENGTH), count = access_count(job->frame, job->kernel->accesses);
    return (Work){count ? count / length : 0, 2 * (size_t)MIN(length, count) * sizeof(SortEntry),
                  (double)count * CYCLES_FOR_AN_ENTRY};
}

static void run(const Job *job, int64_t begin, int64_t end)
{
    const LineCode *code = job->detail;
    const Access *keys = &job->kernel->accesses[1];
    int64_t length = job_parameter(job, SORT_LENGTH), wanted = job_parameter(job, SORT_WANTED);
    int64_t *result = (void *)access_pointer(job->frame, &job->kernel->accesses[0]);
    int64_t front = wanted * SELECTED_SHARE <= length ? wanted : length;
    SortEntry *entries = job->scratch, *spare = entries + length;
    for (int64_t task = begin; wanted && task < end; task++) {
        Row row = {access_pointer(job->frame, keys) + task * length * (int64_t)dtype_size(keys->dtype),
                   keys->dtype, length, job_parameter(job, SORT_DESCENDS)};
        for (int64_t i = 0; i < front; i++)
            entries[i] = entry_at(&row, i);
        sort_stably(entries, front, spare);
        select_from_rest(code->loops, &row, entries, front, spare);
        for (int64_t i = 0; i < wanted; i++)
            result[task * length + i] = entries[i].index;
    }
}

const Routine sort_routine = {.bind = bind, .run = run};
