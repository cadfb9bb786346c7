/* Forms chains (kernel.h) of the kernels that are live, if the target runs them. */
#ifndef DIMC_RUNTIME_PLAN_CHAIN_H
#define DIMC_RUNTIME_PLAN_CHAIN_H

#include "runtime/plan/group.h"

/* Whether the group is the epilogue of a matmul that may start a chain. */
bool may_start_chain(const Planner *planner, const FusionGroup *group);
/* Moves the first kernels of each chain down to its last. */
void form_chains(Planner *planner);

#endif
