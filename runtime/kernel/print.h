/* A plan as text for people, as `dimc plan` shows it: its kernels in order, and then where its results are.
 * kernel.h has an example, and notation.h explains the names. */
#ifndef DIMC_RUNTIME_KERNEL_PRINT_H
#define DIMC_RUNTIME_KERNEL_PRINT_H

#include "runtime/kernel/plan.h"

void plan_print(Text *text, const Plan *plan);

#endif
