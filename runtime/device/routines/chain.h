/* Runs a chain (kernel.h), such as attention, on one block of rows after another. Each block takes the
 * chain's usual kernels. The matrices between them lie in scratch memory, of which a block fills a fixed
 * amount at most. */
#ifndef DIMC_RUNTIME_DEVICE_ROUTINES_CHAIN_H
#define DIMC_RUNTIME_DEVICE_ROUTINES_CHAIN_H

#include "runtime/device/routines/job.h"

void run_chain(DeviceJob *job); /* for its last step */

#endif
