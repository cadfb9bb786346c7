/* The routines that write elements to places that follow from sizes alone. */
#ifndef DIMC_RUNTIME_DEVICE_ROUTINES_MOVEMENT_H
#define DIMC_RUNTIME_DEVICE_ROUTINES_MOVEMENT_H

#include "runtime/device/routines/job.h"

DeviceCode compile_device_sizes(DeviceCompiler *compiler, const Kernel *kernel);
DeviceCode compile_device_key(DeviceCompiler *compiler); /* a random_key */
DeviceCode compile_device_iota(DeviceCompiler *compiler, const Kernel *kernel);
/* For a KERNEL_PAD, or the KERNEL_DENSE of a pad. */
DeviceCode compile_device_pad(DeviceCompiler *compiler, const Kernel *kernel);

/* The code for `write_numbers` on i64. They travel as the arguments of a launch, so nothing waits for the
 * device. */
enum { LISTED_NUMBERS = 16 };
DeviceCode compile_number_list(DeviceCompiler *compiler);
void write_numbers(const DeviceJob *job, Address to, const int64_t numbers[LISTED_NUMBERS], int count);

/* The code for `copy_strided`, which copies a tensor of that shape within the device. Strides count elements,
 * and NULL stands for the dense ones. */
DeviceCode compile_strided_copy(DeviceCompiler *compiler, DType dtype, int rank);
void copy_strided(const DeviceJob *job, const Tensor *shape, Address to, const int64_t *to_strides,
                  Address from, const int64_t *from_strides);

#endif
