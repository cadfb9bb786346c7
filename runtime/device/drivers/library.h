/* Finding a shared library while the program runs, and filling a table with its functions:
 *
 *     typedef struct Zlib { const char *(*zlibVersion)(void); } Zlib;
 *     static const LibraryEntry entries[] = {LIBRARY_ENTRY(Zlib, zlibVersion), {0}};
 *     Zlib zlib;
 *     if (library_load("libz.so.1", entries, &zlib, problem))
 *         zlib.zlibVersion();
 *
 * A library stays loaded until the process ends, since drivers start threads that would outlive their code.
 * So there is nothing to close, and loading one again is cheap. */
#ifndef DIMC_RUNTIME_DEVICE_DRIVERS_LIBRARY_H
#define DIMC_RUNTIME_DEVICE_DRIVERS_LIBRARY_H

#include "runtime/device/drivers/driver.h"

/* A function of a library, and where its address goes in the table. A list ends with a NULL name. */
typedef struct LibraryEntry {
    const char *name;
    size_t offset;
} LibraryEntry;

#define LIBRARY_ENTRY(Table, function)                                                                       \
    {                                                                                                        \
        .name = #function, .offset = offsetof(Table, function)                                               \
    }

/* `file` is a path, or a name for the loader's search path. On failure, `problem` says why. */
bool library_load(const char *file, const LibraryEntry *entries, void *table, char problem[DEVICE_TEXT_SIZE]);

#endif
