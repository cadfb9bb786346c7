/* Matmul and conv as a matrix product. The microkernel reads x where it lies. Only a row tile that meets
 * padding, or whose channels are far apart, is first gathered into scratch memory, one chunk at a time. */
#ifndef DIMC_RUNTIME_CPU_CONTRACT_GEMM_H
#define DIMC_RUNTIME_CPU_CONTRACT_GEMM_H

#include "runtime/cpu/contract/task.h"

size_t gemm_scratch_bytes(const BoundContraction *bound);
void gemm_run_task(const ContractTask *task);

#endif
