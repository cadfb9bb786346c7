/* Plans the primitives that move and sort elements. */
#ifndef DIMC_RUNTIME_PLAN_MOVEMENT_H
#define DIMC_RUNTIME_PLAN_MOVEMENT_H

#include "runtime/plan/state.h"

bool plan_movement(Planner *planner, const Node *node); /* false if only a KERNEL_DENSE can run it */

#endif
