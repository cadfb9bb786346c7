#include "runtime/device/drivers/library.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

bool library_load(const char *file, const LibraryEntry *entries, void *table, char problem[DEVICE_TEXT_SIZE])
{
    void *library = dlopen(file, RTLD_LAZY | RTLD_LOCAL | RTLD_NODELETE);
    if (!library) {
        snprintf(problem, DEVICE_TEXT_SIZE, "%.80s is not installed or cannot be loaded (%.130s)", file,
                 dlerror());
        return false;
    }
    for (; entries->name; entries++) {
        void *function = dlsym(library, entries->name);
        if (!function) {
            snprintf(problem, DEVICE_TEXT_SIZE, "%.120s is too old: it lacks %.80s", file, entries->name);
            break;
        }
        memcpy((char *)table + entries->offset, &function, sizeof function);
    }
    dlclose(library);
    return !entries->name;
}
