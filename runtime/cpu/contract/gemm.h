/* Matmul and conv as a matrix product. The microkernel reads x where it lies. Only a row tile that meets
 * padding, or whose channels are far apart, is first gathered into scratch memory, one chunk at a time. */
#ifndef DIMC_RUNTIME_CPU_CONTRACT_GEMM_H
#define DIMC_RUNTIME_CPU_CONTRACT_GEMM_H

#include "runtime/cpu/contract/task.h"

/* Kept weights are panels of this width, each with all the terms of the sum. */
int64_t kept_panel_width(const BoundContraction *bound);
void gemm_keep_weights(const BoundContraction *bound, const float *w, KeptWeights *kept);
size_t gemm_scratch_bytes(const BoundContraction *bound);
void gemm_run_task(const ContractTask *task);

#endif
