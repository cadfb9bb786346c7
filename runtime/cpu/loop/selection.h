/* Instruction selection: covers a sequence of micro-ops with superinstructions, greedily from the front.
 *
 * Each superinstruction starts with a load and ends with a store or a reduction. Where one ends in the middle
 * of a computation, the accumulator goes through spill 0, or if it is wide, spill 1:
 *
 *     LOAD x, SUB m, ABS, STORE y    becomes    LOAD x, SUB m, STORE spill0;  LOAD spill0, ABS, STORE y */
#ifndef DIMC_RUNTIME_CPU_LOOP_SELECTION_H
#define DIMC_RUNTIME_CPU_LOOP_SELECTION_H

#include "base/arena.h"
#include "runtime/cpu/loop/generated.h"

/* One call of a superinstruction. */
typedef struct Dispatch {
    Superinstruction superinstruction;
    int first_micro_op;                                           /* the position of its load */
    void (*run)(const Operand *operands, const Subtile *subtile); /* for the loop's instruction set */
    const GeneratedCode *generated; /* runs in its place, and in that of those that followed it; or NULL */
} Dispatch;

/* Straight-line code for the accumulator machine. */
typedef struct Microprogram {
    bool is_pass; /* it runs on each tile of a task; otherwise it runs once a task, and computes invariants */
    double cost;  /* of a pass: about the cycles for one element */
    VEC(MicroOp) micro_ops;
    VEC(Dispatch) dispatches;
    int first_operand; /* the number of micro-ops in the loop's earlier microprograms */
} Microprogram;

/* Gives the microprogram its micro-ops and dispatches. In `code` the accumulator keeps its value from each
 * micro-op to the next. */
void select_superinstructions(Arena *arena, Microprogram *microprogram, const MicroOp *code, int count);

#endif
