/* Plans gathers and scatters for a target that has `strided_indices`. Tables and indices are then read
 * through their strides, and a gather is an operation of a fusion group, so `table[ids] * scale` is one
 * kernel. */
#ifndef DIMC_RUNTIME_PLAN_INDEXING_H
#define DIMC_RUNTIME_PLAN_INDEXING_H

#include "runtime/plan/state.h"

/* Takes a gather, a gather_nd, a scatter_nd, and the cast of what was gathered from a packed table. Returns
 * false for any other node. */
bool plan_indexing(Planner *planner, const Node *node);

#endif
