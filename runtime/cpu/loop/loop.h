/* A loop computes a formula of pointwise ops and reductions over a space of axes, a tile at a time.
 *
 * All its reductions are over the same axes. A unit is a tile's worth of the other axes, with all of the
 * reduced ones. Each unit goes through the phases in turn: passes over its tiles, and between them the work
 * on what the passes reduced. Units are independent, and their shape never depends on the threads. */
#ifndef DIMC_RUNTIME_LOOP_H
#define DIMC_RUNTIME_LOOP_H

#include "runtime/cpu/loop/vector_loops.h"
#include "runtime/cpu/loop/tile_copy.h"
#include "runtime/cpu/threads/job.h"

/* One node of a formula. Its operands come before it. */
typedef struct LoopNode {
    LinkOp op;
    int a, b;    /* operands, or -1 */
    int access;  /* of a load or a store */
    bool spread; /* of a load or a store: it differs along the reduced axes */
    bool mean;   /* of a sum: it is divided by the number of its terms */
} LoopNode;

typedef struct LoopFormula {
    const LoopNode *nodes;
    const Access *accesses; /* which must last as long as the loop */
    int count, access_count;
    /* Every access has the loop's axes, with the outermost first. A bit for each marks the reduced ones, or
     * in an epilogue those of the columns. */
    uint32_t marked_axes;
    bool reduces;
} LoopFormula;

/* Where an operand lives. */
typedef enum Home {
    HOME_NONE,
    HOME_ACCESS,
    HOME_STRIP, /* until the end of the chain */
    HOME_KEPT,  /* for a later pass, which would take long to compute it again */
    HOME_UNIT,  /* one for each row or column that is not reduced */
    HOME_COUNT,
} Home;

typedef struct Link {
    LinkOp op;
    Home home; /* a reduction's is where its result goes */
    int index;
    int first; /* of an access: the first link of the phase that uses it */
    bool mean;
    bool last; /* no later link of the phase uses its access, and its segment reduces nothing */
} Link;

typedef struct Cut {
    Segment segment;
    int link; /* its load */
} Cut;

typedef struct Phase {
    bool is_pass;
    bool rereads; /* it is not the first pass, so it mostly works from the cache */
    VEC(Link) links;
    VEC(Cut) cuts;
    int first_wire; /* the number of links in earlier phases */
} Phase;

typedef struct Loop {
    const TileKernels *kernels;
    const PatchKernels *patches;
    const Access *accesses;
    VEC(Phase) phases;
    int homes[HOME_COUNT]; /* how many of each */
    int link_count;
    uint32_t marked_axes;
    bool reduces;
    bool stores_units; /* some result has none of the reduced axes */
    double cost;       /* about the cycles for one element */
} Loop;

/* segments.c: fills in the phase from a chain whose accumulator never has to be stored. */
void cut_chain(Arena *arena, Phase *phase, const Link *chain, int count);

const Loop *loop_compile(Arena *arena, const LoopFormula *formula, Isa isa);

#endif
