/* The inner loops of argmax, cumsum and cumprod. Each goes down the columns of a tile, so a column is a
 * part of one line, and vectors run across the lines. The values are those of tile_copy.h: f32 for the type
 * F32, and wide ones for F64, I64 and U64. */
#ifndef DIMC_RUNTIME_CPU_LINES_H
#define DIMC_RUNTIME_CPU_LINES_H

#include "base/dtype.h"
#include "runtime/cpu/loop/tile_copy.h"

typedef struct LineTile {
    const float *values;
    float *results; /* of a scan; they may be the values */
    DType dtype;
    int64_t rows, columns, row_stride;
    int64_t first_row; /* its position along the lines */
} LineTile;

typedef struct LineLoops {
    /* Gives the running sums or products. `totals` carries those from tile to tile. */
    void (*scan)(const LineTile *tile, bool multiplies, Scalar *totals);
    /* Keeps each line's largest value so far, and where it first stood. NaN is largest. */
    void (*find_largest)(const LineTile *tile, Scalar *largest, int64_t *positions);
    /* Skips values that are certainly not beyond the bound: at most it, or with `below` at least it. Returns
     * the number skipped, which is a multiple of a vector. */
    int64_t (*skip_within)(const float *values, int64_t count, float bound, bool below);
} LineLoops;

ISA_DECLARE(LineLoops, line_loops);

/* The detail of the routines that work along one axis. */
typedef struct LineCode {
    const LineLoops *loops;
    const TileCopies *copies;
} LineCode;

#endif
