/* What the simulated cuBLAS needs of the simulated driver. */
#ifndef DIMC_TESTS_SIMULATED_QUEUE_H
#define DIMC_TESTS_SIMULATED_QUEUE_H

#include "runtime/device/drivers/cuda_api.h"

/* These libraries define NVIDIA's functions, whose headers the build does not have. */
#pragma GCC diagnostic ignored "-Wmissing-prototypes"
#pragma GCC diagnostic ignored "-Wunused-parameter"

/* Copies the `size` bytes of `argument`. `run` gets that copy when something waits for the stream. */
CUresult simulated_enqueue(CUstream stream, void (*run)(const void *argument), const void *argument,
                           size_t size);

/* A device's address is no valid address on the host, and the reverse, so to mix them up is a crash. */
#define DEVICE_ADDRESS_BIT (1ULL << 54)

static inline char *simulated_memory(CUdeviceptr address)
{
    return (char *)(uintptr_t)(address ^ DEVICE_ADDRESS_BIT); /* NOLINT(performance-no-int-to-ptr) */
}

#endif
