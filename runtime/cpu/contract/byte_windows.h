/* Depthwise convs on 8 bits whose windows are read where they lie, a line of the result at a time. */
#ifndef DIMC_RUNTIME_CPU_CONTRACT_BYTE_WINDOWS_H
#define DIMC_RUNTIME_CPU_CONTRACT_BYTE_WINDOWS_H

#include "runtime/cpu/contract/task.h"

bool reads_windows_in_place(const BoundContraction *bound);
/* `padding` has room for a byte for each of the task's columns. */
void convolve_byte_windows(const ContractTask *task, StripProduct *product, void *padding);

#endif
