/* Adds pointwise ops and reductions to fusion groups. */
#ifndef DIMC_RUNTIME_PLAN_FUSE_H
#define DIMC_RUNTIME_PLAN_FUSE_H

#include "runtime/plan/state.h"

void plan_pointwise(Planner *planner, const Node *node, Support support);
void plan_reduction(Planner *planner, const Node *node);

#endif
