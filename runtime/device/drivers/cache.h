/* Binaries kept on disk, so that a source is compiled once and not by every process.
 *
 * The folder is $DIMC_CACHE, else $XDG_CACHE_HOME/dimc, else ~/.cache/dimc. A DIMC_CACHE that is empty or
 * "off" turns the cache off. An entry is one file, named by the digest of the compiler and the source:
 *
 *     ~/.cache/dimc/5f0c...9a     [ checksum: the digest of the name and the binary ][ the binary ]
 *
 * An entry gets its name only once it is complete, so processes share the folder without locks. Nothing that
 * is wrong with the folder or an entry is an error: it costs a compile. Only the Env's memory can fail. */
#ifndef DIMC_RUNTIME_DEVICE_DRIVERS_CACHE_H
#define DIMC_RUNTIME_DEVICE_DRIVERS_CACHE_H

#include "runtime/device/drivers/driver.h"

/* Where the entry belongs. NULL if there is no cache, which the other two take as well. */
const char *cache_path(Arena *arena, const char *compiler, const char *source);
Binary cache_read(Arena *arena, const char *path); /* without bytes if there is no sound entry */
void cache_write(Arena *arena, const char *path, Binary binary);

#endif
