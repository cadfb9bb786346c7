/* A kernel that the host has written for an op of its own, and the step that calls it. */
#ifndef DIMC_RUNTIME_KERNEL_HOST_KERNEL_H
#define DIMC_RUNTIME_KERNEL_HOST_KERNEL_H

#include "runtime/kernel/kernel.h"

typedef struct HostCall {
    Arena *arena;          /* lasts for the call */
    const Tensor *tensors; /* the operands and then the results, all dense; an absent one has the rank -1 */
    int operand_count, result_count;
    Attrs attrs;     /* with integers in place of dims */
    int cuda_device; /* the one that has the tensors, or -1 for host memory */
    void *stream;
} HostCall;

typedef struct HostKernel {
    void (*run)(const struct HostKernel *kernel, const HostCall *call); /* may fail */
    bool takes_cuda_memory;
} HostKernel;

/* The step's accesses are the operands that are present, and then the results. */
typedef struct HostOpStep {
    const HostKernel *kernel;
    int operand_count;
    const bool *is_absent;
    Attrs attrs;
} HostOpStep;

#endif
