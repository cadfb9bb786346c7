/* Compiles a plan for a device, and puts its constants there. */
#ifndef DIMC_RUNTIME_DEVICE_COMPILE_H
#define DIMC_RUNTIME_DEVICE_COMPILE_H

#include "runtime/device/routines/job.h"
#include "runtime/kernel/target.h"

typedef struct DeviceTarget {
    Target base;
    Device *device;
    EntryTable table;
    void *constants; /* one block for all */
    /* These two are for a device on which hosts can have tensors. On another, the first is NULL. */
    DeviceCode *strided_copies; /* by input, then by output */
    DeviceCode small_upload;    /* for an input of a few bytes in host memory */
} DeviceTarget;

void device_compile(Target *base, Plan *plan);

#endif
