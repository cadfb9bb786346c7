#include "base/output_folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/random.h>
#include <time.h>
#include <unistd.h>

#define MARK ".dimc-"

enum {
    PREFIX_SIZE = sizeof MARK - 1 + 16 + 1, /* the mark, the hash in hexadecimal, and a dash */
    LOCK_PAUSE_NANOSECONDS = 2000000,
    LOCK_TRIES = 2500,
};

const char *folder_temporary_path(Arena *arena, OutputFolder *folder, const char *target)
{
    uint64_t random, hash = 0;
    if (getentropy(&random, sizeof random) != 0)
        fail(arena->env, "cannot make a temporary name in '%.400s': %s", folder->path, strerror(errno));
    for (const char *at = target; *at; at++)
        hash = frozen_mix(hash, (unsigned char)*at);
    const char *prefix = arena_format(arena, MARK "%016llx-", (unsigned long long)hash);
    map_put_string(arena, &folder->targets, prefix, prefix);
    return arena_format(arena, "%s/%s%016llx", folder->path, prefix, (unsigned long long)random);
}

bool is_temporary_name(const char *name)
{
    return strncmp(name, MARK, strlen(MARK)) == 0;
}

/* The wait is bounded because the holder may be waiting for us, as in `flock DIR dimc ...`. */
void folder_enter(OutputFolder *folder)
{
    if (folder->is_entered)
        return;
    folder->is_entered = true;
    folder->descriptor = open(folder->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    for (int tries = 0; folder->descriptor >= 0 && tries < LOCK_TRIES; tries++) {
        folder->is_locked = flock(folder->descriptor, LOCK_EX | LOCK_NB) == 0;
        if (folder->is_locked || errno != EWOULDBLOCK)
            return;
        nanosleep(&(struct timespec){.tv_nsec = LOCK_PAUSE_NANOSECONDS}, NULL);
    }
}

void folder_leave(OutputFolder *folder)
{
    if (folder->is_locked)
        flock(folder->descriptor, LOCK_UN); /* a child of the host may share the descriptor */
    if (folder->descriptor >= 0)
        close(folder->descriptor);
}

void folder_sync(const OutputFolder *folder)
{
    if (folder->descriptor >= 0)
        fsync(folder->descriptor);
}

void folder_sweep(const OutputFolder *folder)
{
    DIR *listing = folder->is_locked ? opendir(folder->path) : NULL;
    if (!listing)
        return;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        char prefix[PREFIX_SIZE + 1] = {0};
        memcpy(prefix, entry->d_name, strnlen(entry->d_name, PREFIX_SIZE));
        if (map_get_string(&folder->targets, prefix))
            unlinkat(folder->descriptor, entry->d_name, 0);
    }
    closedir(listing);
}
