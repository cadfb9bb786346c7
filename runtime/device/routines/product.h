/* Matrix products: by the vendor's library where that serves, and otherwise by product.cl. */
#ifndef DIMC_RUNTIME_DEVICE_ROUTINES_PRODUCT_H
#define DIMC_RUNTIME_DEVICE_ROUTINES_PRODUCT_H

#include "runtime/device/routines/job.h"

DeviceCode compile_device_matmul(DeviceCompiler *compiler, const Kernel *kernel);

/* A routine that multiplies has this as its first entry. */
enum { ENTRY_PRODUCT, PRODUCT_ENTRIES };
int add_product_entry(DeviceCompiler *compiler, DType dtype);
void multiply_matrices(const DeviceJob *job, const MatrixProduct *product); /* its depth may be 0 */

#endif
