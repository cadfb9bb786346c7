#include "base/file.h"

#include "base/path.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LARGE_FILE = 1 << 16 };

static FileStamp stamp_of(const struct stat *status)
{
    uint64_t modified = (uint64_t)status->st_mtim.tv_sec * 1000000000 + (uint64_t)status->st_mtim.tv_nsec;
    return (FileStamp){status->st_dev, status->st_ino, (uint64_t)status->st_size, modified,
                       S_ISREG(status->st_mode)};
}

FileStamp file_stamp(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 ? stamp_of(&status) : (FileStamp){0};
}

FileStamp file_name_stamp(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0 ? stamp_of(&status) : (FileStamp){0};
}

bool stamps_equal(FileStamp a, FileStamp b)
{
    return a.device == b.device && a.inode == b.inode && a.size == b.size && a.modified == b.modified;
}

bool files_are_one(const char *path, const char *other)
{
    FileStamp a = file_stamp(path), b = file_stamp(other);
    return a.inode && a.device == b.device && a.inode == b.inode;
}

static void close_descriptor(void *descriptor)
{
    close(*(int *)descriptor);
}

static _Noreturn void fail_to_read(Env *env, const char *path)
{
    fail_on_file(env, "read", path);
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

static Blob *copy_large(Env *env, int descriptor, const char *path, FileStamp stamp)
{
    Blob *blob = blob_begin_pages(env, stamp.size);
    size_t size = 0;
    for (ssize_t count = 1; count != 0 && size < blob->size; size += (size_t)MAX(count, 0)) {
        count = read(descriptor, (char *)blob->data + size, blob->size - size);
        if (count < 0 && errno != EINTR)
            fail_to_read(env, path);
    }
    struct stat status;
    if (size < blob->size || fstat(descriptor, &status) != 0 || !stamps_equal(stamp_of(&status), stamp))
        fail(env, "cannot read '%.400s': it is being written", path);
    return blob;
}

static Blob *read_named(Env *env, const char *path, bool map, FileStamp *stamp)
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
    *stamp = stamp_of(&status);
    size_t size = stamp->is_regular ? stamp->size : 0;
    Blob *blob = map && size >= LARGE_FILE ? blob_begin_mapped(env, descriptor, size) : NULL;
    if (!blob)
        blob = size >= LARGE_FILE ? copy_large(env, descriptor, path, *stamp)
                                  : read_stream(env, descriptor, path, size + 1);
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

Blob *file_load(Env *env, const char *path, bool map, FileStamp *stamp)
{
    *stamp = (FileStamp){0};
    Blob *blob = strcmp(path, "-") == 0 ? read_stream(env, STDIN_FILENO, path, LARGE_FILE)
                                        : read_named(env, path, map, stamp);
    refuse_lfs_pointer(env, path, blob);
    return blob;
}

Blob *file_read(Env *env, const char *path)
{
    return file_load(env, path, false, &(FileStamp){0});
}

bool file_exists(const char *path)
{
    return access(path, F_OK) == 0;
}

bool file_holds(Arena *arena, const char *path, size_t offset, const char *text)
{
    char *found = NEW_ARRAY(arena, char, strlen(text) + 1);
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return false;
    bool holds = pread(descriptor, found, strlen(text), (off_t)offset) > 0 && strcmp(found, text) == 0;
    close(descriptor);
    return holds;
}

static void close_folder(void *listing)
{
    closedir(listing);
}

Paths folder_files(Arena *arena, const char *folder)
{
    DIR *listing = opendir(folder);
    if (!listing)
        fail_to_read(arena->env, folder);
    Cleanup closing;
    defer(arena->env, &closing, close_folder, listing);
    const char *slash = *path_base(folder) ? "/" : "";
    Paths paths = {0};
    for (const struct dirent *entry; (entry = readdir(listing));) {
        const char *path = arena_format(arena, "%s%s%s", folder, slash, entry->d_name);
        struct stat status;
        if (entry->d_type == DT_REG || (stat(path, &status) == 0 && S_ISREG(status.st_mode)))
            PUSH(arena, &paths, path);
    }
    defer_run(arena->env, &closing);
    return paths;
}
