/* The driver for NVIDIA's GPUs, through the CUDA driver API, NVRTC and cuBLAS. */
#ifndef DIMC_RUNTIME_DEVICE_DRIVERS_CUDA_H
#define DIMC_RUNTIME_DEVICE_DRIVERS_CUDA_H

#include "runtime/device/drivers/driver.h"

extern const Driver cuda_driver;

#endif
