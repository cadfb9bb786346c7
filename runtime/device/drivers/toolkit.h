/* Finding a library of the CUDA toolkit, which is installed apart from the driver and often in several
 * versions. */
#ifndef DIMC_RUNTIME_DEVICE_DRIVERS_TOOLKIT_H
#define DIMC_RUNTIME_DEVICE_DRIVERS_TOOLKIT_H

#include "runtime/device/drivers/library.h"

enum { NEWEST_CUDA = 13, OLDEST_CUDA = 11 };

typedef struct ToolkitLibrary {
    const char *files[NEWEST_CUDA - OLDEST_CUDA + 1]; /* one for each major version, the newest first */
    const LibraryEntry *entries;
} ToolkitLibrary;

/* The newest major version that can be used. A driver cannot run code from a later toolkit than its own. And
 * the drivers of CUDA 13 still run GPUs such as the V100, for which that toolkit has no code. */
int toolkit_major_for(int driver_major, int architecture);

/* Loads the newest version up to `cuda_major`. It looks in the loader's search path, then under $CUDA_HOME,
 * $CUDA_PATH and /usr/local/cuda. */
bool toolkit_load(const ToolkitLibrary *library, int cuda_major, void *table, char problem[DEVICE_TEXT_SIZE]);

#endif
