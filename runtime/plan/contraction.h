/* Plans matmul, conv and the windows. Each starts a fusion group, whose other operations are its epilogue. */
#ifndef DIMC_RUNTIME_PLAN_CONTRACTION_H
#define DIMC_RUNTIME_PLAN_CONTRACTION_H

#include "runtime/plan/state.h"

/* False if it is none of those, or only a KERNEL_DENSE can run it. */
bool plan_contraction(Planner *planner, const Node *node, Support support);

#endif
