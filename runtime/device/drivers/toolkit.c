#include "runtime/device/drivers/toolkit.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

enum { OLDEST_ARCHITECTURE_OF_CUDA_13 = 75 };

int toolkit_major_for(int driver_major, int architecture)
{
    return architecture < OLDEST_ARCHITECTURE_OF_CUDA_13 ? MIN(driver_major, 12) : driver_major;
}

/* An empty prefix leaves the search to the loader. */
static bool load_from(const char *prefix, const ToolkitLibrary *library, int first, void *table)
{
    for (int i = first; i < COUNT(library->files); i++) {
        char path[PATH_MAX], problem[DEVICE_TEXT_SIZE];
        int size = snprintf(path, sizeof path, "%s%s", prefix, library->files[i]);
        if (size < PATH_MAX && library_load(path, library->entries, table, problem))
            return true;
    }
    return false;
}

static bool load_under(const char *root, const ToolkitLibrary *library, int first, void *table)
{
    static const char *const folders[] = {"lib64", "lib"};
    for (int i = 0; root && *root && i < COUNT(folders); i++) {
        char prefix[PATH_MAX];
        int size = snprintf(prefix, sizeof prefix, "%s/%s/", root, folders[i]);
        if (size < PATH_MAX && load_from(prefix, library, first, table))
            return true;
    }
    return false;
}

bool toolkit_load(const ToolkitLibrary *library, int cuda_major, void *table, char problem[DEVICE_TEXT_SIZE])
{
    int first = NEWEST_CUDA - MAX(OLDEST_CUDA, MIN(cuda_major, NEWEST_CUDA));
    if (load_from("", library, first, table) ||
        load_under(secure_getenv("CUDA_HOME"), library, first, table) ||
        load_under(secure_getenv("CUDA_PATH"), library, first, table) ||
        load_under("/usr/local/cuda", library, first, table))
        return true;
    snprintf(problem, DEVICE_TEXT_SIZE,
             "%.40s is not installed: no version of it that suits the driver and the GPU is in the loader's "
             "search path, or "
             "under $CUDA_HOME, $CUDA_PATH or /usr/local/cuda",
             library->files[first]);
    return false;
}
