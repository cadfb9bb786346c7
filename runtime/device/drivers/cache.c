#include "runtime/device/drivers/cache.h"

#include "base/blob.h"
#include "base/file.h"
#include "base/output.h"
#include "base/path.h"
#include "runtime/device/drivers/digest.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

typedef struct CacheEntry {
    Arena *arena;
    const char *path;
    Binary binary;
} CacheEntry;

static const char *cache_folder(Arena *arena)
{
    const char *chosen = secure_getenv("DIMC_CACHE");
    if (chosen)
        return *chosen && strcmp(chosen, "off") != 0 ? chosen : NULL;
    const char *caches = secure_getenv("XDG_CACHE_HOME"), *home = secure_getenv("HOME");
    if (caches && *caches == '/')
        return arena_format(arena, "%s/dimc", caches);
    return home && *home == '/' ? arena_format(arena, "%s/.cache/dimc", home) : NULL;
}

const char *cache_path(Arena *arena, const char *compiler, const char *source)
{
    const char *folder = cache_folder(arena);
    if (!folder)
        return NULL;
    Digest key = digest_extend_string(digest_extend_string((Digest){0}, compiler), source);
    return arena_format(arena, "%s/%s", folder, digest_text(arena, key));
}

static Digest checksum(const char *path, const void *bytes, size_t size)
{
    return digest_extend(digest_extend_string((Digest){0}, path_base(path)), bytes, size);
}

static void read_entry(void *argument)
{
    CacheEntry *entry = argument;
    Blob *content = file_read(entry->arena->env, entry->path);
    if (content->size > sizeof(Digest)) {
        const char *bytes = (const char *)content->data + sizeof(Digest);
        size_t size = content->size - sizeof(Digest);
        Digest expected = checksum(entry->path, bytes, size);
        if (memcmp(content->data, &expected, sizeof expected) == 0)
            entry->binary = (Binary){memcpy(arena_alloc_buffer(entry->arena, size), bytes, size), size};
    }
    blob_end(content);
}

/* They are private, because whoever can write an entry chooses the code that runs. */
static void make_folders_above(Arena *arena, const char *path)
{
    char *folder = arena_string(arena, path, strlen(path));
    for (char *slash = folder; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(folder, S_IRWXU);
    }
}

static void write_entry(void *argument)
{
    const CacheEntry *entry = argument;
    make_folders_above(entry->arena, entry->path);
    Digest sum = checksum(entry->path, entry->binary.bytes, entry->binary.size);
    OutputFiles *files = output_files_begin(entry->arena->env);
    OutputFile *file = output_file_open(files, entry->path);
    output_file_write(file, &sum, sizeof sum);
    output_file_write(file, entry->binary.bytes, entry->binary.size);
    output_files_commit(files);
}

/* Opening a pipe would wait for its other end. */
static bool is_special_file(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && !S_ISREG(status.st_mode);
}

static void attempt(void (*transfer)(void *entry), CacheEntry *entry)
{
    Env *env = entry->arena->env;
    if (!entry->path || is_special_file(entry->path))
        return;
    if (!protect(env, transfer, entry) && env->error.status == STATUS_NO_MEMORY)
        fail_raise(env);
}

Binary cache_read(Arena *arena, const char *path)
{
    CacheEntry entry = {.arena = arena, .path = path};
    attempt(read_entry, &entry);
    return entry.binary;
}

void cache_write(Arena *arena, const char *path, Binary binary)
{
    attempt(write_entry, &(CacheEntry){arena, path, binary});
}
