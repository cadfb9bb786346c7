/* Calls the machine code that runtime/cpu/generate/ has made for a run of micro-ops. Like a superinstruction,
 * it goes through a subtile, but the accumulator stays in registers from the first micro-op to the last.
 *
 * The code serves all sizes. So whatever a bind decides, such as whether an operand is one number a row, it
 * reads from a Cursor. */
#ifndef DIMC_RUNTIME_CPU_LOOP_GENERATED_H
#define DIMC_RUNTIME_CPU_LOOP_GENERATED_H

#include "runtime/cpu/loop/vector_loops.h"

enum { MOST_CURSORS = 128 };

/* An Operand in the current row. Distances count bytes. */
typedef struct Cursor {
    char *data;
    int64_t row_stride, per_row, streams;
} Cursor;

/* The first MOST_PREFETCHES cursors are those of the tiles to prefetch, up to the first without data. Where a
 * row ends in a vector that is not full, `tail` is its mask: -1 for each element, and then 0. */
typedef void GeneratedFunction(Cursor *cursors, int64_t rows, int64_t row_bytes, const int32_t *tail,
                               const uint32_t *constants);

typedef struct GeneratedCode {
    GeneratedFunction *function;
    const uint32_t *constants;
    int lanes, cursor_count;
    const int *operands; /* for each cursor: the position of a micro-op that uses it, within the run */
} GeneratedCode;

void run_generated(const GeneratedCode *code, const Operand *operands, const Subtile *subtile);

#endif
