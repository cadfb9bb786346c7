/* Plans the primitives that no fusion takes. They run one at a time, on dense tensors. */
#ifndef DIMC_RUNTIME_PLAN_DENSE_H
#define DIMC_RUNTIME_PLAN_DENSE_H

#include "runtime/plan/state.h"

void plan_dense(Planner *planner, const Node *node);
void plan_suppression(Planner *planner, const Node *node); /* a suppress_boxes */

#endif
