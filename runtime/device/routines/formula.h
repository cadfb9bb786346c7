/* Launches a formula: picks its variant, and deals its rows to the threads. */
#ifndef DIMC_RUNTIME_DEVICE_ROUTINES_FORMULA_H
#define DIMC_RUNTIME_DEVICE_ROUTINES_FORMULA_H

#include "runtime/device/routines/job.h"

DeviceCode compile_device_formula(DeviceCompiler *compiler, const Kernel *kernel);

#endif
