/* The routines for nonzero: one counts the elements that are not 0, and one lists their coordinates. Both go
 * through x in blocks, and take no branch on an element. */
#include "runtime/cpu/routines.h"

#include <string.h>

enum { BLOCK = 1024, UNROLLED_ELEMENTS = 32 };

/* Without its sign, a float is 0 if all its bits are. */
static uint64_t deciding_bits(DType dtype)
{
    return UINT64_MAX >> (64 - dtype_bits(dtype) + dtype_is_float(dtype));
}

/* NOLINTBEGIN(bugprone-macro-parentheses): `Bits` is a type. The inner loop's constant length makes it vector
 * code. */
#define MARK(Bits)                                                                                           \
    do {                                                                                                     \
        const Bits *restrict bits = (const Bits *)x + first, mask = (Bits)deciding_bits(dtype);              \
        int64_t i = 0;                                                                                       \
        for (; i + UNROLLED_ELEMENTS <= count; i += UNROLLED_ELEMENTS)                                       \
            for (int k = 0; k < UNROLLED_ELEMENTS; k++)                                                      \
                marks[i + k] = (bits[i + k] & mask) != 0;                                                    \
        for (; i < count; i++)                                                                               \
            marks[i] = (bits[i] & mask) != 0;                                                                \
    } while (0)
/* NOLINTEND(bugprone-macro-parentheses) */

/* Gives a block of marks: 1 for each element from `first` on that is not 0. Those past `end` are 0. */
static void mark_block(DType dtype, const void *restrict x, int64_t first, int64_t end,
                       uint8_t *restrict marks)
{
    int64_t count = MIN(end - first, BLOCK);
    memset(marks + count, 0, (size_t)(BLOCK - count));
    switch (dtype_size(dtype)) {
    case 1: MARK(uint8_t); break;
    case 2: MARK(uint16_t); break;
    case 4: MARK(uint32_t); break;
    default: MARK(uint64_t);
    }
}

static void run_count(const Job *job, int64_t begin, int64_t end)
{
    (void)begin, (void)end;
    const Access *x = job->kernel->accesses;
    int64_t found = 0;
    for (int64_t first = 0, count = access_count(job->frame, x); first < count; first += BLOCK) {
        uint8_t marks[BLOCK];
        mark_block(x->dtype, access_pointer(job->frame, x), first, count, marks);
        uint16_t sum = 0;
        for (int i = 0; i < BLOCK; i++)
            sum += marks[i];
        found += sum;
    }
    job->frame->slots[job->kernel->parameters[job->kernel->parameter_count - 1]] = found;
}

/* Each position is written, but kept only if it is marked. Eight marks of 0 are skipped at once. */
static int list_marked(const uint8_t *marks, int *positions)
{
    int found = 0;
    for (int first = 0; first < BLOCK; first += 8) {
        uint64_t any;
        memcpy(&any, marks + first, sizeof any);
        if (!any)
            continue;
        _Pragma("GCC unroll 8") for (int i = first; i < first + 8; i++)
        {
            positions[found] = i;
            found += marks[i];
        }
    }
    return found;
}

/* Where the coordinates go: one row of `total` for each axis. */
typedef struct Listing {
    int64_t *result, total, found;
    int rank;
    int64_t shape[MAX_RANK];
} Listing;

/* Along each axis, the elements of one run share their coordinate, so only a new run takes a division. */
static void write_coordinates(const Listing *listing, int64_t first, const int *positions, int count)
{
    int64_t span = 1; /* of one step along the axis */
    for (int axis = listing->rank - 1; axis >= 0; span *= listing->shape[axis--]) {
        int64_t *to = listing->result + axis * listing->total + listing->found, size = listing->shape[axis];
        for (int i = 0; i < count;) {
            int64_t at = first + positions[i], coordinate = at / span % size;
            if (span == 1) {
                for (int64_t start = positions[i] - coordinate; i < count && positions[i] < start + size; i++)
                    to[i] = positions[i] - start;
            } else {
                for (int64_t end = (at / span + 1) * span - first; i < count && positions[i] < end; i++)
                    to[i] = coordinate;
            }
        }
    }
}

static void run_list(const Job *job, int64_t begin, int64_t end)
{
    (void)begin, (void)end;
    const Access *result = &job->kernel->accesses[0], *x = result + 1;
    Listing listing = {
        (void *)access_pointer(job->frame, result), job->frame->slots[result->shape[1]], 0, x->rank, {0}};
    access_shape(job->frame, x, listing.shape);
    for (int64_t first = 0, count = access_count(job->frame, x); first < count; first += BLOCK) {
        uint8_t marks[BLOCK];
        int positions[BLOCK];
        mark_block(x->dtype, access_pointer(job->frame, x), first, count, marks);
        int found = list_marked(marks, positions);
        found = (int)MIN(found, listing.total - listing.found);
        write_coordinates(&listing, first, positions, found);
        listing.found += found;
    }
}

const Routine count_nonzero_routine = {.run = run_count};
const Routine nonzero_routine = {.run = run_list};
