/* Finds the inputs that the CPU's kernels can read through a StridedView. */
#ifndef DIMC_RUNTIME_CPU_INPUT_READERS_H
#define DIMC_RUNTIME_CPU_INPUT_READERS_H

#include "runtime/kernel/plan.h"

void find_input_readers(Plan *plan); /* sets `input_readers` */

#endif
