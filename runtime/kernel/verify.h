/* Checks what kernel.h and plan.h promise, so that a fault of the planner is an error with a place and never
 * a wrong result of a target. Every plan goes through it. */
#ifndef DIMC_RUNTIME_KERNEL_VERIFY_H
#define DIMC_RUNTIME_KERNEL_VERIFY_H

#include "runtime/kernel/plan.h"

void plan_verify(const Plan *plan); /* fails on a broken invariant */

#endif
