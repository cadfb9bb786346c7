/* Writing files so that a failure or a signal leaves nothing half-written.
 *
 * New content goes to a file without a name, which vanishes with the process. The commit gives each such file
 * a temporary name and then renames it over its target, with signals held back. Until the last rename, each
 * earlier file keeps a second name, by which a failure puts it back. A target that is a symbolic link is
 * replaced, not followed. A device, a pipe or the standard output is written directly. */
#include "base/output.h"

#include "base/file.h"
#include "base/path.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_OPEN = 128, NEW_FILE_MODE = 0666 };

struct OutputFile {
    OutputFiles *files;
    const char *path, *folder;
    const char *temporary; /* its name until the commit, once it has one */
    const char *earlier;   /* during the commit, the second name of the file that it replaces */
    int descriptor;        /* -1 while it is closed */
    bool direct;
    bool is_new; /* during the commit: it is in its place, where there was no file */
};

struct OutputFiles {
    Arena arena;
    VEC(OutputFile *) list;
    unsigned names_tried;
    Cleanup cleanup;
};

static _Noreturn void fail_to_write(const OutputFile *file)
{
    fail(file->files->arena.env, "cannot write '%.400s': %s", file->path, strerror(errno));
}

static void discard(void *argument)
{
    OutputFiles *files = argument;
    for (int i = files->list.count - 1; i >= 0; i--) {
        const OutputFile *file = files->list.items[i];
        if (file->descriptor >= 0)
            close(file->descriptor);
        if (file->temporary)
            unlink(file->temporary);
        if (file->is_new)
            unlink(file->path);
        /* Renaming one name of a file over another leaves both. */
        if (file->earlier && rename(file->earlier, file->path) == 0)
            unlink(file->earlier);
    }
    Env *env = files->arena.env;
    arena_free(&files->arena);
    env_free(env, files);
}

OutputFiles *output_files_begin(Env *env)
{
    OutputFiles *files = env_alloc(env, sizeof *files);
    files->arena.env = env;
    defer(env, &files->cleanup, discard, files);
    return files;
}

static const char *next_name(const OutputFile *file)
{
    OutputFiles *files = file->files;
    return arena_format(&files->arena, "%s/.dimc-%ld-%u", file->folder, (long)getpid(), files->names_tried++);
}

/* Links the open file under a free name in its folder, or creates it there if it is not open yet. */
static void give_temporary_name(OutputFile *file)
{
    Arena *arena = &file->files->arena;
    const char *open_file = arena_format(arena, "/proc/self/fd/%d", file->descriptor);
    while (!file->temporary) {
        const char *name = next_name(file);
        int result;
        if (file->descriptor >= 0)
            result = linkat(AT_FDCWD, open_file, AT_FDCWD, name, AT_SYMLINK_FOLLOW);
        else
            result = file->descriptor = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, NEW_FILE_MODE);
        if (result >= 0)
            file->temporary = name;
        else if (errno != EEXIST)
            fail_to_write(file);
    }
}

static void name_and_close(OutputFile *file)
{
    if (file->descriptor < 0)
        return;
    if (!file->direct)
        give_temporary_name(file);
    int descriptor = file->descriptor;
    file->descriptor = -1;
    if (close(descriptor) != 0 && errno != EINTR)
        fail_to_write(file);
}

static void open_to_append(OutputFile *file)
{
    file->descriptor = open(file->direct ? file->path : file->temporary, O_WRONLY | O_APPEND | O_CLOEXEC);
    if (file->descriptor < 0)
        fail_to_write(file);
}

static bool is_link_to_standard_stream(const char *path, const struct stat *target)
{
    struct stat status;
    if (lstat(path, &status) != 0 || !S_ISLNK(status.st_mode))
        return false;
    for (int stream = STDOUT_FILENO; stream <= STDERR_FILENO; stream++)
        if (fstat(stream, &status) == 0 && status.st_dev == target->st_dev && status.st_ino == target->st_ino)
            return true;
    return false;
}

static void open_replacement(OutputFile *file)
{
    if (file_exists("/proc/self/fd"))
        file->descriptor = open(file->folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, NEW_FILE_MODE);
    if (file->descriptor < 0)
        give_temporary_name(file);
}

OutputFile *output_file_open(OutputFiles *files, const char *path)
{
    Arena *arena = &files->arena;
    if (files->list.count >= MOST_OPEN)
        name_and_close(files->list.items[files->list.count - MOST_OPEN]);
    OutputFile *file = NEW(arena, OutputFile);
    *file = (OutputFile){.files = files, .path = arena_string(arena, path, strlen(path)), .descriptor = -1};
    file->folder = path_folder(arena, path);
    PUSH(arena, &files->list, file);

    struct stat earlier;
    bool exists = stat(path, &earlier) == 0;
    if (!exists && (errno != ENOENT || !*path))
        fail_to_write(file);
    file->direct = exists && (!S_ISREG(earlier.st_mode) || is_link_to_standard_stream(path, &earlier));
    if (file->direct) {
        open_to_append(file);
        return file;
    }
    if (exists && access(path, W_OK) != 0)
        fail_to_write(file);
    open_replacement(file);
    if (exists)
        fchmod(file->descriptor, earlier.st_mode & ACCESSPERMS);
    return file;
}

void output_file_write(OutputFile *file, const void *bytes, size_t size)
{
    if (file->descriptor < 0)
        open_to_append(file);
    for (size_t done = 0; done < size;) {
        ssize_t count = write(file->descriptor, (const char *)bytes + done, size - done);
        if (count < 0 && errno != EINTR)
            fail_to_write(file);
        done += (size_t)MAX(count, 0);
    }
}

bool output_file_is_stream(const OutputFile *file)
{
    return file->direct;
}

/* Returns false if there is no earlier file. A file system without hard links keeps none. */
static bool keep_earlier(OutputFile *file)
{
    for (;;) {
        const char *name = next_name(file);
        if (link(file->path, name) == 0)
            file->earlier = name;
        if (file->earlier || errno != EEXIST)
            return file->earlier || errno != ENOENT;
    }
}

static void put_in_place(OutputFile *file)
{
    bool existed = keep_earlier(file);
    if (rename(file->temporary, file->path) != 0)
        fail_to_write(file);
    file->temporary = NULL;
    file->is_new = !existed;
}

static void make_final(OutputFile *file)
{
    if (file->earlier)
        unlink(file->earlier);
    file->earlier = NULL;
    file->is_new = false;
}

static void restore_signals(void *mask)
{
    pthread_sigmask(SIG_SETMASK, mask, NULL);
}

void output_files_commit(OutputFiles *files)
{
    Env *env = files->arena.env;
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    Cleanup holding;
    defer(env, &holding, restore_signals, &before);
    /* A failure runs the newest cleanup first, and the files must be put back while signals are still held.
     */
    defer_cancel(env, &files->cleanup);
    defer(env, &files->cleanup, discard, files);
    for (int i = 0; i < files->list.count; i++)
        name_and_close(files->list.items[i]);
    for (int i = 0; i < files->list.count; i++)
        if (!files->list.items[i]->direct)
            put_in_place(files->list.items[i]);
    for (int i = 0; i < files->list.count; i++)
        make_final(files->list.items[i]);
    defer_run(env, &files->cleanup);
    defer_run(env, &holding);
}
