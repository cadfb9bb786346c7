/* The inner loops of gathers and scatters: from indices to offsets, and from offsets to elements. Offsets and
 * strides count elements, and no memory needs to be aligned. */
#ifndef DIMC_RUNTIME_CPU_LOOP_PICKS_H
#define DIMC_RUNTIME_CPU_LOOP_PICKS_H

#include "base/dtype.h"
#include "runtime/cpu/machine/isa.h"

/* Indices into an axis that has `size` elements, which lie `stride` apart. */
typedef struct IndexRun {
    const char *first;
    DType dtype;
    int64_t count, spacing; /* of the indices themselves */
    int64_t size, stride;
} IndexRun;

/* to[r][c] = table[row_offsets[r] + column_offsets[c]]. A packed element becomes a byte. */
typedef struct Picking {
    const char *table;
    DType dtype;
    int64_t rows, columns;
    const int64_t *row_offsets;
    const int64_t *column_offsets; /* NULL stands for 0, 1, 2, ... */
    char *to;
    int64_t to_row_stride, to_column_stride;
} Picking;

typedef struct Picks {
    void (*ramp)(int64_t *to, int64_t count, int64_t first, int64_t step); /* first, first + step, ... */
    /* Adds to each offset that of its index. Returns false if an index is out of range. */
    bool (*add_offsets)(int64_t *offsets, const IndexRun *indices);
    void (*pick)(const Picking *picking);
    /* Both at once, for one dense row of 4-byte elements: to[c] = from[c * stride + the offset of index c].
     * The indices are dense and of i64. `ahead` is where the next row will read, and is fetched into the
     * cache. */
    bool (*pick_row)(char *to, const char *from, int64_t stride, const IndexRun *indices, const char *ahead);
} Picks;

ISA_DECLARE(Picks, picks);

#endif
