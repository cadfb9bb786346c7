/* Reading files, and the paths that a model may name. Writing is in output.c. */
#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { SMALLEST_MAPPED = 1 << 16 };

static void close_descriptor(void *descriptor)
{
    close(*(int *)descriptor);
}

static _Noreturn void fail_to_read(Env *env, const char *path)
{
    fail(env, "cannot read '%.400s': %s", path, strerror(errno));
}

static Blob *read_stream(Env *env, int descriptor, const char *path, size_t capacity)
{
    Blob *blob = blob_begin(env, capacity);
    for (size_t size = 0;;) {
        if (size == blob->size) {
            Blob *larger = blob_begin(env, 2 * size);
            memcpy(larger->data, blob->data, size);
            blob_end(blob);
            blob = larger;
        }
        ssize_t count = read(descriptor, (char *)blob->data + size, blob->size - size);
        if (count < 0 && errno != EINTR)
            fail_to_read(env, path);
        if (count == 0) {
            blob->size = size;
            return blob;
        }
        size += (size_t)MAX(count, 0);
    }
}

static Blob *read_named(Env *env, const char *path)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        fail_to_read(env, path);
    Cleanup closing;
    defer(env, &closing, close_descriptor, &descriptor);
    struct stat status;
    if (fstat(descriptor, &status) != 0)
        fail_to_read(env, path);
    if (S_ISCHR(status.st_mode) && lseek(descriptor, 0, SEEK_CUR) >= 0)
        fail(env, "cannot read '%.400s': it is a device, not a file", path);
    size_t size = S_ISREG(status.st_mode) ? (size_t)status.st_size : 0;
    Blob *blob = size >= SMALLEST_MAPPED ? blob_begin_mapped(env, descriptor, size) : NULL;
    if (!blob)
        blob = read_stream(env, descriptor, path, size + 1);
    defer_run(env, &closing);
    return blob;
}

static void refuse_lfs_pointer(Env *env, const char *path, const Blob *blob)
{
    static const char opening[] = "version https://git-lfs.";
    if (blob->size < strlen(opening) || memcmp(blob->data, opening, strlen(opening)) != 0)
        return;
    fail_begin(env, STATUS_INVALID, "'%.400s' is a Git LFS pointer, not the file itself", path);
    error_note(&env->error, "help", "run 'git lfs pull' in its repository");
    fail_raise(env);
}

Blob *file_read(Env *env, const char *path)
{
    Blob *blob = strcmp(path, "-") == 0 ? read_stream(env, STDIN_FILENO, path, SMALLEST_MAPPED)
                                        : read_named(env, path);
    refuse_lfs_pointer(env, path, blob);
    return blob;
}

bool file_exists(const char *path)
{
    return access(path, F_OK) == 0;
}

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

/* A link may lead into the model's folder. Where the model is itself a link into a store, as in the
 * Hugging Face cache, it may also lead to a direct neighbour of the model there. */
static bool is_explained(Arena *arena, const char *target, const char *model_path)
{
    const char *folder = resolved(arena, path_folder(arena, model_path)),
               *model = resolved(arena, model_path);
    return (folder && lies_under(target, folder)) ||
           (model && strcmp(path_folder(arena, target), path_folder(arena, model)) == 0);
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
        return path;
    if (!S_ISREG(status.st_mode))
        fail(env, "the path '%.400s' names no regular file", relative);
    Scratch scratch;
    Arena *paths = scratch_begin(env, &scratch);
    const char *target = resolved(paths, path);
    if (!target || !is_explained(paths, target, model_path))
        fail(env, "the path '%.400s' leaves the model's folder by a symbolic link", relative);
    scratch_end(&scratch);
    return path;
}
