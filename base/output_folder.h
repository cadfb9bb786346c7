/* A folder in which files are being replaced: its lock, and the temporary names in it.
 *
 * A temporary name is ".dimc-TARGET-RANDOM", where TARGET is a hash of the name that is being saved. A
 * process holds the folder's lock for as long as it has such names. So those that the holder of the lock
 * finds were left by a process that was killed. */
#ifndef DIMC_BASE_OUTPUT_FOLDER_H
#define DIMC_BASE_OUTPUT_FOLDER_H

#include "base/map.h"

typedef struct OutputFolder {
    const char *path;
    int descriptor; /* -1 until it is entered, and if it cannot be read */
    bool is_entered, is_locked;
    Map targets; /* the beginnings of the temporary names that were given out */
} OutputFolder;

/* A new temporary path for saving the file `target` of this folder. */
const char *folder_temporary_path(Arena *arena, OutputFolder *folder, const char *target);
bool is_temporary_name(const char *name);

/* Takes the lock, unless the file system has none or another process keeps it for seconds. */
void folder_enter(OutputFolder *folder);
void folder_leave(OutputFolder *folder);
/* Makes the changes of names so far survive a power cut. */
void folder_sync(const OutputFolder *folder);
/* Removes what killed processes left while they saved the same targets. */
void folder_sweep(const OutputFolder *folder);

#endif
