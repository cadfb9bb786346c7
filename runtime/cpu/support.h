/* What the CPU answers the planner. */
#ifndef DIMC_RUNTIME_CPU_SUPPORT_H
#define DIMC_RUNTIME_CPU_SUPPORT_H

#include "runtime/kernel/target.h"

Support cpu_support(const Target *target, const Node *node);
ContractionFormat cpu_format(const Target *target, const Node *contraction);

#endif
