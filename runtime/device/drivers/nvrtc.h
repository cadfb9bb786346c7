/* Compiling CUDA source with NVRTC, which needs neither a GPU nor a driver. */
#ifndef DIMC_RUNTIME_DEVICE_DRIVERS_NVRTC_H
#define DIMC_RUNTIME_DEVICE_DRIVERS_NVRTC_H

#include "runtime/device/drivers/driver.h"

/* The one option that changes results: a product and a sum are fused only where the source calls `fma`. */
#define NVRTC_ARITHMETIC "--fmad=false"

bool nvrtc_is_installed(void);

/* The source includes no headers. An architecture of 90 is compute capability 9.0. The result is a cubin if
 * NVRTC knows that architecture. Otherwise it is PTX, ending in a NUL, for the newest earlier one. */
Binary nvrtc_compile(Arena *arena, const char *source, int architecture);
/* The same with an NVRTC whose major version is at most `cuda_major`. */
Binary nvrtc_compile_for_driver(Arena *arena, const char *source, int architecture, int cuda_major);

#endif
