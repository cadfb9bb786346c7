/* Turns a matmul of any rank into batches of matrix products. */
#ifndef DIMC_RUNTIME_DEVICE_ROUTINES_PRODUCT_H
#define DIMC_RUNTIME_DEVICE_ROUTINES_PRODUCT_H

#include "runtime/device/routines/job.h"

DeviceCode compile_device_matmul(DeviceCompiler *compiler, const Kernel *kernel);
/* Computes the job's rows of the product. Returns whether their epilogue has run too. */
bool multiply_rows(DeviceJob *job);

#endif
