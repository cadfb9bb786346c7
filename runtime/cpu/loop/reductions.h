/* The state of a pass's reductions, from their identities to the invariants that later micro-ops read. */
#ifndef DIMC_RUNTIME_CPU_LOOP_REDUCTIONS_H
#define DIMC_RUNTIME_CPU_LOOP_REDUCTIONS_H

#include "runtime/cpu/loop/tiling.h"

/* An invariant has one number for each row or each column of the tile, whichever is parallel. A reduction
 * gets there in two levels: a few tiles add to the f32 partial results, and those to the f64 totals. A typed
 * reduction works on its wide `values` directly. */
typedef struct Invariant {
    float values[2 * MAX_INVARIANT_LENGTH + 16];
    /* A vector for each row, or a number for each column. */
    float partials[MAX_TILE_ROWS * LINE_FLOATS + TILE_PADDING];
    double totals[MAX_INVARIANT_LENGTH];
} Invariant;

/* Those of one pass over one task. */
typedef struct Reductions {
    const Tiling *tiling;
    const Microprogram *pass;
    Invariant *invariants; /* all of the loop's */
    int64_t length;        /* of each */
} Reductions;

/* The middle two go around each `tiles_per_partial` tiles. */
void reductions_start(const Reductions *reductions);
void reductions_start_partials(const Reductions *reductions);
void reductions_add_partials(const Reductions *reductions);
void reductions_finish(const Reductions *reductions);

#endif
