/* A place in the memory of the CPU or of a device. */
#ifndef DIMC_RUNTIME_KERNEL_ADDRESS_H
#define DIMC_RUNTIME_KERNEL_ADDRESS_H

#include <stddef.h>

typedef struct Address {
    void *block;   /* a pointer on the CPU and on CUDA, and a cl_mem on OpenCL */
    size_t offset; /* in bytes */
} Address;

#endif
