/* The driver for OpenCL 1.2, through the ICD loader. */
#ifndef DIMC_RUNTIME_DEVICE_DRIVERS_OPENCL_H
#define DIMC_RUNTIME_DEVICE_DRIVERS_OPENCL_H

#include "runtime/device/drivers/driver.h"

extern const Driver opencl_driver;

#endif
