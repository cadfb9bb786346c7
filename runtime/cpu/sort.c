/* The routine for argsort of f32. Each row is a task, and is radix sorted. Where only a small front part of
 * the result is read, as in a top-k, a heap first selects the entries that can be in that part. */
#include "runtime/cpu/routines.h"

#include <math.h>
#include <string.h>

enum {
    FEW_ENTRIES = 32,
    DIGIT_BITS = 8,
    DIGITS = 1 << DIGIT_BITS,
    SELECTED_SHARE = 8,
    CYCLES_FOR_AN_ENTRY = 20
};

/* Keys order as the floats do, with both zeros equal and NaN last. */
static uint32_t key_of(float x)
{
    uint32_t bits;
    x += 0;
    memcpy(&bits, &x, sizeof bits);
    return isnan(x) ? UINT32_MAX : bits >> 31 ? ~bits : bits | 1U << 31;
}

typedef struct SortEntry {
    uint32_t key;
    int64_t index;
} SortEntry;

/* Puts `key` in a heap that has its largest on top, starting from the empty place `at`. */
static void sift_down(SortEntry *heap, int64_t count, int64_t at, uint32_t key)
{
    for (int64_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && heap[child + 1].key > heap[child].key;
        if (heap[child].key <= key)
            break;
        heap[at].key = heap[child].key;
    }
    heap[at].key = key;
}

/* Drops the entries that are certainly not among the `wanted` smallest, and returns how many are left. */
static int64_t keep_smallest(SortEntry *entries, int64_t count, int64_t wanted, SortEntry *heap)
{
    for (int64_t i = wanted - 1; i >= 0; i--)
        sift_down(heap, wanted, i, entries[i].key);
    for (int64_t i = wanted; i < count; i++)
        if (entries[i].key < heap->key)
            sift_down(heap, wanted, 0, entries[i].key);
    int64_t kept = 0;
    for (int64_t i = 0; i < count; i++)
        if (entries[i].key <= heap->key)
            entries[kept++] = entries[i];
    return kept;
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

static void sort_by_digit(const SortEntry *from, SortEntry *to, int64_t count, int shift)
{
    int64_t starts[DIGITS + 1] = {0};
    for (int64_t i = 0; i < count; i++)
        starts[(from[i].key >> shift) % DIGITS + 1]++;
    for (int digit = 0; digit < DIGITS; digit++)
        starts[digit + 1] += starts[digit];
    for (int64_t i = 0; i < count; i++)
        to[starts[(from[i].key >> shift) % DIGITS]++] = from[i];
}

static void sort_stably(SortEntry *entries, int64_t count, SortEntry *spare)
{
    if (count <= FEW_ENTRIES) {
        sort_by_insertion(entries, count);
        return;
    }
    for (int shift = 0; shift < 32; shift += 2 * DIGIT_BITS) {
        sort_by_digit(entries, spare, count, shift);
        sort_by_digit(spare, entries, count, shift + DIGIT_BITS);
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
    int64_t length = job_parameter(job, SORT_LENGTH), wanted = job_parameter(job, SORT_WANTED);
    uint32_t flip = job_parameter(job, SORT_DESCENDS) ? UINT32_MAX : 0;
    int64_t *result = (void *)access_pointer(job->frame, &job->kernel->accesses[0]);
    const float *x = (void *)access_pointer(job->frame, &job->kernel->accesses[1]);
    SortEntry *entries = job->scratch, *spare = entries + length;
    for (int64_t row = begin; wanted && row < end; row++) {
        for (int64_t i = 0; i < length; i++)
            entries[i] = (SortEntry){key_of(x[row * length + i]) ^ flip, i};
        bool selects = wanted * SELECTED_SHARE <= length;
        sort_stably(entries, selects ? keep_smallest(entries, length, wanted, spare) : length, spare);
        for (int64_t i = 0; i < wanted; i++)
            result[row * length + i] = entries[i].index;
    }
}

const Routine sort_routine = {.bind = bind, .run = run};
