/* Lowers a finished fusion group to a kernel: a formula, or a contraction with a formula as its epilogue. */
#ifndef DIMC_RUNTIME_PLAN_LOWER_H
#define DIMC_RUNTIME_PLAN_LOWER_H

#include "runtime/plan/group.h"

/* If no later step reads the group's results, the kernel is left without accesses, and is dropped. */
void lower_group(Planner *planner, PendingKernel *pending);

#endif
