/* Windows and depthwise convs of too few channels to fill a vector. A plane is one channel of one image. Each
 * plane is a matrix of the batch, and is computed line by line, with vectors along the line. */
#ifndef DIMC_RUNTIME_CPU_CONTRACT_PLANAR_H
#define DIMC_RUNTIME_CPU_CONTRACT_PLANAR_H

#include "runtime/cpu/contract/task.h"

void planar_run_task(const ContractTask *task); /* needs no scratch memory */

#endif
