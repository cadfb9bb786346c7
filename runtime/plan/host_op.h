/* Plans an op that has a kernel of the host's: a control step without bodies, over dense tensors. */
#ifndef DIMC_RUNTIME_PLAN_HOST_OP_H
#define DIMC_RUNTIME_PLAN_HOST_OP_H

#include "runtime/plan/state.h"

void plan_host_op(Planner *planner, const Node *node);

#endif
