/* Integer products (kernel.h). A task first writes its rows of x to scratch memory, each with all the terms
 * of its sum in a row, unless they already lie so. Padding is x's zero there. */
#ifndef DIMC_RUNTIME_CPU_CONTRACT_INTEGER_H
#define DIMC_RUNTIME_CPU_CONTRACT_INTEGER_H

#include "runtime/cpu/contract/strips_simd.h"
#include "runtime/cpu/contract/task.h"

size_t integer_scratch_bytes(const BoundContraction *bound);
void integer_run_task(const ContractTask *task);

#endif
