/* Convolutions and window reductions. Their results have the channels last.
 *
 * A conv is a matrix product of its windows, as rows, with its weights as [taps * channels,
 * filters]. Where a group has very few channels, as in a depthwise conv, a thread rather computes an element
 * directly, as it does for a window reduction. */
#ifndef DIMC_RUNTIME_DEVICE_ROUTINES_WINDOW_H
#define DIMC_RUNTIME_DEVICE_ROUTINES_WINDOW_H

#include "runtime/device/routines/job.h"

DeviceCode compile_device_window(DeviceCompiler *compiler, const Kernel *kernel);

#endif
