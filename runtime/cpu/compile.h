/* Gives each step of a plan its routine, and keeps the constants that those read. */
#ifndef DIMC_RUNTIME_CPU_COMPILE_H
#define DIMC_RUNTIME_CPU_COMPILE_H

#include "runtime/kernel/target.h"

void cpu_compile(Target *target, Plan *plan);

#endif
