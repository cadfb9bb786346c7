/* The errors that read the same from every driver. */
#ifndef DIMC_RUNTIME_DEVICE_DRIVERS_FAILURE_H
#define DIMC_RUNTIME_DEVICE_DRIVERS_FAILURE_H

#include "runtime/device/drivers/driver.h"

/* "cuda:0 (NVIDIA H100): ...". */
_Noreturn void fail_on_device(Env *env, Status status, const Device *device, const char *format, ...)
    PRINTF_LIKE(4, 5);
_Noreturn void fail_device_full(Env *env, const Device *device, size_t wanted_bytes);
/* The log's first line goes into the message, and the next few become notes. */
_Noreturn void fail_to_compile(Env *env, const char *compiler, const char *log);

/* Whether the launch has any work. Fails if it passes `most_groups` or a limit of the device. */
bool launch_has_work(Env *env, const Device *device, const Launch *launch, int64_t most_groups);

#endif
