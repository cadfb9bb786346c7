/* Binding and running routines on host memory. */
#ifndef DIMC_RUNTIME_CPU_EXECUTOR_H
#define DIMC_RUNTIME_CPU_EXECUTOR_H

#include "runtime/kernel/target.h"

extern const ExecutorFunctions cpu_executor;

#endif
