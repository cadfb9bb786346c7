/* The routines that write elements to places that follow from sizes alone. */
#ifndef DIMC_RUNTIME_DEVICE_ROUTINES_MOVEMENT_H
#define DIMC_RUNTIME_DEVICE_ROUTINES_MOVEMENT_H

#include "runtime/device/routines/job.h"

DeviceCode compile_device_sizes(DeviceCompiler *compiler, const Kernel *kernel);
DeviceCode compile_device_key(DeviceCompiler *compiler); /* a random_key */
DeviceCode compile_device_iota(DeviceCompiler *compiler, const Kernel *kernel);
DeviceCode compile_device_pad(DeviceCompiler *compiler,
                              const Kernel *kernel); /* also a KERNEL_DENSE of one */

/* The code for `write_numbers` on i64. They travel as the arguments of a launch, so nothing waits for the
 * device. */
enum { LISTED_NUMBERS = 16 };
DeviceCode compile_number_list(DeviceCompiler *compiler);
void write_numbers(const DeviceJob *job, DeviceAddress to, const int64_t numbers[LISTED_NUMBERS], int count);

/* The code for `copy_to_dense`, which copies a host's strided tensor. The strides count elements. */
DeviceCode compile_dense_copy(DeviceCompiler *compiler, DType dtype, int rank);
void copy_to_dense(const DeviceJob *job, DeviceAddress to, const Tensor *from, const int64_t *strides);
/* The reverse, with the same code. It takes one launch for each part of `to` that has no gaps. */
void copy_from_dense(const DeviceJob *job, const Tensor *to, const int64_t *strides, const char *from);

#endif
