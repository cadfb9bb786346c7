/* Reads the symbols from the inputs' shapes and checks the constraints: quickly for the guard, and with an
 * explanation for a bind. */
#ifndef DIMC_RUNTIME_GUARD_H
#define DIMC_RUNTIME_GUARD_H

#include "runtime/kernel/plan.h"

/* The guard. It never fails, and any thread may call it. */
bool plan_accepts(const Plan *plan, const Tensor *inputs);
/* Both fail with an explanation. The first fills the slots of the inputs' symbols. The second checks the
 * constraints of a stage, and then fills the slots of its sizes. */
void check_inputs(Env *env, const Procedure *procedure, const Tensor *inputs, int64_t *slots);
void check_stage(Env *env, const Procedure *procedure, const Stage *stage, int64_t *slots);

#endif
