/* From source to a loaded module: through the cache on disk, and else the driver's compiler. */
#ifndef DIMC_RUNTIME_DEVICE_DRIVERS_MODULES_H
#define DIMC_RUNTIME_DEVICE_DRIVERS_MODULES_H

#include "runtime/device/drivers/driver.h"

Module *module_new(Env *env, Device *device, const char *source);

typedef struct ModuleRequest {
    const char *source;
    Site site;      /* that a failure blames */
    Module *module; /* the caller frees it, also if a later one fails */
} ModuleRequest;

/* The same for several sources, which are compiled on several threads if the driver allows that. */
void modules_load(Env *env, Device *device, ModuleRequest *const *requests, int count);

#endif
