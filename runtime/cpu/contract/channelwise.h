/* Depthwise convs, convs in groups of QUAD channels, and windows, with vectors along the channels. The
 * elements that a register tile reads are looked up once, and then serve all the channels. */
#ifndef DIMC_RUNTIME_CPU_CONTRACT_CHANNELWISE_H
#define DIMC_RUNTIME_CPU_CONTRACT_CHANNELWISE_H

#include "runtime/cpu/contract/task.h"

bool suits_depthwise_microkernel(const BoundContraction *bound);
size_t channelwise_scratch_bytes(const BoundContraction *bound);
void channelwise_run_task(const ContractTask *whole);

#endif
