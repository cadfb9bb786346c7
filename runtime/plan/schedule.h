/* Makes the plan from the pending kernels. */
#ifndef DIMC_RUNTIME_PLAN_SCHEDULE_H
#define DIMC_RUNTIME_PLAN_SCHEDULE_H

#include "runtime/plan/state.h"

/* Drops the dead kernels, and gives the plan its steps, stages, buffers and slots. */
void schedule(Planner *planner, const Layout *results);

#endif
