/* The planner turns a graph of primitives into a Plan. It decides what is fused and how each value lies in
 * memory, and asks the target only what it can run.
 *
 * It walks the graph once. At any time a value is in memory, as a Layout (state.h), or is an operation of a
 * FusionGroup (group.h), or both. Take
 *
 *     %t = transpose(%x)    a Layout of x's buffer with the strides swapped; nothing is computed
 *     %e = exp(%t)          opens a group: a load and an exp
 *     %s = sum(%e)          joins that group, and makes some of its axes reduced ones
 *     %y = matmul(%s, %w)   needs %s in memory: the group gets a store, and its place among the kernels
 *
 * So a group stays open until something outside it needs one of its values. After the walk, schedule.c goes
 * backwards to find the kernels whose results are read, and lowers their groups to formulas. */
#ifndef DIMC_RUNTIME_PLAN_PLANNER_H
#define DIMC_RUNTIME_PLAN_PLANNER_H

#include "runtime/kernel/target.h"

typedef enum Engine { ENGINE_FUSED, ENGINE_REFERENCE } Engine;

/* The bytes of the plan's constants lie in the graph or in `constants`, which starts empty. Both must last
 * until the target has compiled the plan. */
Plan *plan_graph(const Graph *graph, const Target *target, Engine engine, Ints donated, Arena *constants);

#endif
