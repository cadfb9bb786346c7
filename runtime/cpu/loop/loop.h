/* A Loop is the CPU's code for a formula. It is code for a small accumulator machine, each of whose
 * micro-ops works on a whole tile, so that dispatch costs little. On x86-64, machine code then takes the
 * place of most micro-ops on f32 (runtime/cpu/generate/).
 *
 * A reduction must see all its elements before anything can use its result. So a loop makes several passes
 * over the reduced axes, and between them computes the invariants: the values that are the same all along
 * those axes. For y = (x - mean(x)) * pow(variance(x) + epsilon, -0.5) over each row of x, the code is
 *
 *     pass         LOAD x, SUM m                             m and v are divided by the row's length
 *     pass         LOAD x, SUB m, SQUARE, SUM v
 *     invariants   LOAD v, ADD epsilon, INVERSE_ROOT, STORE r
 *     pass         LOAD x, SUB m, MUL r, STORE y
 *
 * Each line is a microprogram. A task takes a few rows through all four before it goes on to other rows, so x
 * comes from memory once, and from the cache after that. A formula without reductions is a single pass.
 *
 *     compiling   translate.c           from the kernel IR's instructions to nodes on f32 or on wide values
 *                 loop.c                from those to microprograms of micro-ops (micro_op.h)
 *                 selection.c           covers each microprogram with superinstructions
 *     binding     tiling.c              cuts the iteration space into tasks and tiles
 *     running     interpreter.c         goes from tile to tile, and calls the superinstructions
 *                 generated.c           calls machine code in their place
 *                 operands.c            points the operands at each tile
 *                 reductions.c          starts and finishes the sums of a pass
 *                 gather.c              reads a tile through indices
 *                 vector_loops_simd.c   the superinstructions
 *                 typed_loops_simd.c    the one for wide values */
#ifndef DIMC_RUNTIME_CPU_LOOP_LOOP_H
#define DIMC_RUNTIME_CPU_LOOP_LOOP_H

#include "runtime/cpu/loop/picks.h"
#include "runtime/cpu/loop/selection.h"
#include "runtime/cpu/loop/tile_copy.h"
#include "runtime/cpu/loop/typed_loops.h"
#include "runtime/kernel/plan.h"

/* One value of a formula, in terms of the machine's opcodes. */
typedef struct LoopNode {
    MicroOpcode opcode;
    Typing typing;
    bool wide;   /* its value is, or the one that it stores */
    int a, b;    /* the positions of earlier nodes that it reads, or -1 */
    int access;  /* of a load or a store */
    bool spread; /* of a load or a store: it differs along the reduced axes */
    bool mean;   /* of a sum: it is divided by the number of its summands */
} LoopNode;

/* The lookups of one access. Only the table of a gather has any: one for each tensor of indices, whose
 * accesses follow that of the table. */
typedef struct LoopLookups {
    int count;
    const Slot *parameters; /* the LookupParameters of each */
} LoopLookups;

typedef struct LoopFormula {
    const LoopNode *nodes;
    const Access *accesses; /* they must last as long as the loop */
    int count, access_count;
    uint32_t reduced_axes;      /* as in a Formula */
    uint32_t column_axes;       /* of an epilogue, as in its Contraction */
    const LoopLookups *lookups; /* by access; NULL without a gather */
    bool only_gathers; /* it stores what it gathers, and so can copy elements of any type as they are */
} LoopFormula;

/* A tile fits the first-level cache, where later passes find it. If the second level is fast enough to serve
 * them, larger tiles spread the cost of starting each over more elements. */
enum { SMALL_TILE_FLOATS = 4096, LARGE_TILE_FLOATS = 16384 };

typedef struct Loop {
    const VectorLoops *vector_loops;
    const TileCopies *tile_copies;
    const TypedLoops *typed_loops;
    const Picks *picks;
    const Access *accesses;
    const LoopLookups *lookups; /* this and the next are as in a LoopFormula */
    bool only_gathers;
    VEC(Microprogram) microprograms;
    int storage_counts[STORAGE_COUNT]; /* the number of accesses, of spills, and so on */
    int micro_op_count;                /* of all the microprograms */
    int widest;                        /* the floats that one value takes at most: 1 or 2 */
    int tile_floats;                   /* the most elements in a tile */
    uint32_t reduced_axes, column_axes;
    /* The access that the last micro-op of the last pass stores to, if it can hold saved value 0 until then.
     * Otherwise -1. */
    int idle_result;
    bool avoids_division;    /* by one number a row, through its reciprocal, with the same result */
    bool has_fast_streaming; /* as in Tuning */
    bool stores_invariants;  /* so there is work to do even if a reduced axis is empty */
    double cost;             /* about the cycles for one element */
} Loop;

Loop *loop_compile(Arena *arena, const LoopFormula *formula, Isa isa);

static inline bool loop_gathers(const Loop *loop, int access)
{
    return loop->lookups && loop->lookups[access].count;
}

#endif
