/* Reads the symbols from the inputs' shapes and checks the constraints: quickly for the guard, and with an
 * explanation for a bind. */
#ifndef DIMC_RUNTIME_GUARD_H
#define DIMC_RUNTIME_GUARD_H

#include "runtime/kernel/plan.h"

bool plan_accepts(const Plan *plan, const Tensor *inputs);
/* Each fills the slots that it needs, and fails with an explanation. */
void check_inputs(Env *env, const Plan *plan, const Tensor *inputs, int64_t *slots);
void check_stage(Env *env, const Plan *plan, const Stage *stage, int64_t *slots);

#endif
