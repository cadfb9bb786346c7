/* The routine for argmax, cumsum and cumprod, which walk each line along one axis. */
#ifndef DIMC_RUNTIME_DEVICE_ROUTINES_LINES_H
#define DIMC_RUNTIME_DEVICE_ROUTINES_LINES_H

#include "runtime/device/routines/job.h"

DeviceCode compile_device_lines(DeviceCompiler *compiler, const Kernel *kernel);

#endif
