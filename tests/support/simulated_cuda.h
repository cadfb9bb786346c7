/* A CUDA device that is simulated on the CPU. It runs what OpenCL has no counterpart of, on a machine without
 * a GPU: shuffles, tensor cores, and teams that wait for each other. It says nothing of speed, of NVRTC, of
 * cuBLAS, or of a GPU's weaker order of memory. Tests run from the top of the repository, where it finds
 * simulated_cuda.cpp.
 */
#ifndef DIMC_TESTS_SIMULATED_CUDA_H
#define DIMC_TESTS_SIMULATED_CUDA_H

#include "runtime/device/drivers/driver.h"

Device *simulated_cuda_open(Env *env);

#endif
