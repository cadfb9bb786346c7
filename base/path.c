#include "base/path.h"

#include "base/file.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

const char *path_base(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

const char *path_folder(Arena *arena, const char *path)
{
    size_t size = (size_t)(path_base(path) - path);
    return size ? arena_string(arena, path, MAX(size - 1, 1)) : ".";
}

static const char *find_extension(const char *path)
{
    const char *base = path_base(path), *dot = strrchr(base, '.');
    return dot && dot != base ? dot : base + strlen(base);
}

const char *path_with_extension(Arena *arena, const char *path, const char *extension)
{
    return arena_format(arena, "%.*s%s", (int)(find_extension(path) - path), path, extension);
}

static int ascii_lower(char letter)
{
    return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
}

bool path_has_extension(const char *path, const char *extension)
{
    const char *at = find_extension(path);
    for (; *at && ascii_lower(*at) == ascii_lower(*extension); at++)
        extension++;
    return !*at && !*extension;
}

static bool climbs_out(const char *relative)
{
    long depth = 0;
    for (const char *at = relative; *at && depth >= 0; at += strspn(at, "/")) {
        size_t size = strcspn(at, "/");
        if (size == 2 && strncmp(at, "..", 2) == 0)
            depth--;
        else if (size != 1 || *at != '.')
            depth++;
        at += size;
    }
    return depth < 0;
}

/* The path without symbolic links, or NULL if it leads nowhere. */
static const char *resolved(Arena *arena, const char *path)
{
    return realpath(path, NEW_ARRAY(arena, char, PATH_MAX));
}

static bool lies_under(const char *path, const char *folder)
{
    size_t size = strlen(folder);
    return strncmp(path, folder, size) == 0 && (path[size] == '/' || size == 1);
}

/* The Hugging Face cache has a model in CACHE/REPOSITORY/snapshots/REVISION, as links into REPOSITORY/blobs.
 * A large blob there is a link again, into CACHE/blobs. */
static bool lies_in_cache_of(Arena *arena, const char *target, const char *folder)
{
    for (const char *at = folder; (at = strstr(at, "/snapshots/")); at++) {
        const char *repository = arena_string(arena, folder, (size_t)(at - folder));
        if (lies_under(target, arena_format(arena, "%s/blobs", repository)) ||
            lies_under(target, arena_format(arena, "%s/blobs", path_folder(arena, repository))))
            return true;
    }
    return false;
}

/* A link may lead into the model's folder or its cache. Where the model is itself a link into a store, it may
 * also lead to a direct neighbour of the model there. */
static bool is_allowed_target(Arena *arena, const char *target, const char *model_path)
{
    const char *folder = resolved(arena, path_folder(arena, model_path)),
               *model = resolved(arena, model_path);
    return (folder && (lies_under(target, folder) || lies_in_cache_of(arena, target, folder))) ||
           (model && strcmp(path_folder(arena, target), path_folder(arena, model)) == 0);
}

/* Where a symbolic link points, which may be another one. NULL for any other file. */
static const char *link_target(Arena *arena, const char *path)
{
    char *target = NEW_ARRAY(arena, char, PATH_MAX + 1);
    if (!file_exists(path) || readlink(path, target, PATH_MAX) <= 0)
        return NULL;
    return *target == '/' ? target : arena_format(arena, "%s/%s", path_folder(arena, path), target);
}

/* A link such as "latest.onnx" may have left the weights behind, in the folder of its target. */
static const char *or_beside_target(Arena *arena, const char *missing, const char *model_path,
                                    const char *relative)
{
    const char *model = link_target(arena, model_path);
    const char *path = model ? path_beside_model(arena, model, relative) : missing;
    return file_exists(path) ? path : missing;
}

const char *path_beside_model(Arena *arena, const char *model_path, const char *relative)
{
    Env *env = arena->env;
    if (!*relative)
        fail(env, "the path of a weights file is empty");
    if (*relative == '/' || climbs_out(relative))
        fail(env, "the path '%.400s' leaves the model's folder", relative);
    const char *path = arena_format(arena, "%s/%s", path_folder(arena, model_path), relative);
    struct stat status;
    if (stat(path, &status) != 0)
        return or_beside_target(arena, path, model_path, relative);
    if (!S_ISREG(status.st_mode))
        fail(env, "the path '%.400s' names no regular file", relative);
    Scratch scratch;
    Arena *paths = scratch_begin(env, &scratch);
    const char *target = resolved(paths, path);
    if (!target || !is_allowed_target(paths, target, model_path))
        fail(env, "the path '%.400s' leaves the model's folder by a symbolic link", relative);
    scratch_end(&scratch);
    return path;
}
