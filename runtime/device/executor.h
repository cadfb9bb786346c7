/* Running a plan on a device: its queue, its memory, and the copies to and from the host. */
#ifndef DIMC_RUNTIME_DEVICE_EXECUTOR_H
#define DIMC_RUNTIME_DEVICE_EXECUTOR_H

#include "runtime/kernel/target.h"

extern const ExecutorFunctions device_executor;

#endif
