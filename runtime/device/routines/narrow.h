/* Narrow weights (kernel.h), which stay narrow in the device's memory. Each use of them is a formula that the
 * device writes for itself, with the weight (level - zero) * scale:
 *
 *     a few rows of a matmul    for each, sum x * weight: the weights are widened in registers, and read once
 *     any other contraction     store the weights in scratch memory, for the usual product */
#ifndef DIMC_RUNTIME_DEVICE_ROUTINES_NARROW_H
#define DIMC_RUNTIME_DEVICE_ROUTINES_NARROW_H

#include "runtime/device/routines/job.h"

/* A contraction's `narrow_weights`; NULL if they are as wide as its result. */
const struct NarrowWeights *compile_narrow_weights(DeviceCompiler *compiler, const Kernel *kernel);

/* The weights in the result's element type: a matmul's [depth, columns], or a conv's [taps * channels,
 * filters]. */
DeviceMatrix widened_weights(DeviceJob *job);

/* Returns false, and does nothing, if it is better to widen the weights. It reads neither `b` nor the batch.
 */
bool multiply_few_rows(DeviceJob *job, const MatrixProduct *product);

#endif
