/* Writing files so that a failure, a kill or a power cut leaves nothing half-written.
 *
 * New content goes to a file without a name, which vanishes with the process. The commit syncs each such
 * file, locks its folder, and renames it over its target by way of a temporary name, with signals held back.
 * Until the last rename, each earlier file keeps a second name, by which a failure puts it back. A target
 * that is a symbolic link is replaced, not followed. A device, a pipe or the standard output is written
 * directly. */
#include "base/output.h"

#include "base/loaded.h"
#include "base/output_folder.h"
#include "base/path.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Past MOST_OPEN files, earlier ones get their temporary names and are closed, to spare descriptors. */
enum { MOST_OPEN = 128, NEW_FILE_MODE = 0666 };

/* The order in which files take their places. */
typedef enum Turn { TURN_OF_STAND_INS, TURN_OF_WEIGHTS, TURN_OF_THE_REST, TURN_COUNT } Turn;

struct OutputFile {
    OutputFiles *files;
    OutputFolder *folder;
    const char *path;
    Turn turn;
    OutputFile *model;        /* of weights */
    OutputFile *weights;      /* of a stand-in */
    const char *weights_path; /* of a stand-in: the second name that it needs its weights to have */
    const char *temporary;    /* its name until it takes its place, once it has one */
    const char *earlier;      /* during the commit, the second name of the file that it replaces */
    int descriptor;           /* -1 while it is closed */
    bool is_stream;
    bool is_new; /* during the commit: it is in its place, where there was no file */
};

struct OutputFiles {
    Arena arena;
    VEC(OutputFile *) list;
    VEC(OutputFolder *) folders;
    Cleanup cleanup;
};

static _Noreturn void fail_to_write(const OutputFile *file)
{
    fail_on_file(file->files->arena.env, "write", file->path);
}

static void take_back(const OutputFile *file)
{
    if (file->descriptor >= 0)
        close(file->descriptor);
    if (file->temporary)
        unlink(file->temporary);
    if (file->is_new)
        unlink(file->path);
    /* Renaming one name of a file over another leaves both. */
    if (file->earlier && rename(file->earlier, file->path) == 0)
        unlink(file->earlier);
    if (file->weights_path)
        unlink(file->weights_path);
}

static void discard(void *argument)
{
    OutputFiles *files = argument;
    for (int turn = TURN_COUNT - 1; turn >= 0; turn--)
        for (int i = files->list.count - 1; i >= 0; i--)
            if (files->list.items[i]->turn == (Turn)turn)
                take_back(files->list.items[i]);
    for (int i = 0; i < files->folders.count; i++)
        folder_leave(files->folders.items[i]);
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

/* Writing. */

static const char *temporary_path(const OutputFile *file)
{
    const OutputFile *owner = file->model ? file->model : file;
    return folder_temporary_path(&file->files->arena, file->folder, path_base(owner->path));
}

/* Links the open file into its folder, or creates it there if it is not open yet. */
static void give_temporary_name(OutputFile *file)
{
    const char *name = temporary_path(file);
    const char *open_file = arena_format(&file->files->arena, "/proc/self/fd/%d", file->descriptor);
    folder_enter(file->folder);
    int result;
    if (file->descriptor >= 0)
        result = linkat(AT_FDCWD, open_file, AT_FDCWD, name, AT_SYMLINK_FOLLOW);
    else
        result = file->descriptor = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, NEW_FILE_MODE);
    if (result < 0)
        fail_to_write(file);
    file->temporary = name;
}

/* EINVAL comes from a file system that has nothing to sync. */
static void sync_content(const OutputFile *file)
{
    if (file->descriptor >= 0 && !file->is_stream && fsync(file->descriptor) != 0 && errno != EINVAL)
        fail_to_write(file);
}

static void name_and_close(OutputFile *file)
{
    if (file->descriptor < 0)
        return;
    if (!file->is_stream && !file->temporary)
        give_temporary_name(file);
    int descriptor = file->descriptor;
    file->descriptor = -1;
    if (close(descriptor) != 0 && errno != EINTR)
        fail_to_write(file);
}

static void open_to_append(OutputFile *file)
{
    file->descriptor = open(file->is_stream ? file->path : file->temporary, O_WRONLY | O_APPEND | O_CLOEXEC);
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
        file->descriptor = open(file->folder->path, O_TMPFILE | O_WRONLY | O_CLOEXEC, NEW_FILE_MODE);
    if (file->descriptor < 0)
        give_temporary_name(file);
}

/* One folder may be spelled in several ways, and must be locked only once. */
static OutputFolder *folder_of(OutputFiles *files, const char *path)
{
    const char *name = path_folder(&files->arena, path);
    for (int i = files->folders.count - 1; i >= 0; i--)
        if (strcmp(files->folders.items[i]->path, name) == 0 ||
            files_are_one(files->folders.items[i]->path, name))
            return files->folders.items[i];
    OutputFolder *folder = NEW(&files->arena, OutputFolder);
    *folder = (OutputFolder){.path = name, .descriptor = -1};
    PUSH(&files->arena, &files->folders, folder);
    return folder;
}

static OutputFile *open_output(OutputFiles *files, const char *path, Turn turn, OutputFile *model)
{
    Arena *arena = &files->arena;
    loaded_check_output(arena->env, path, model ? model->path : NULL);
    if (files->list.count >= MOST_OPEN) {
        sync_content(files->list.items[files->list.count - MOST_OPEN]);
        name_and_close(files->list.items[files->list.count - MOST_OPEN]);
    }
    OutputFile *file = NEW(arena, OutputFile);
    *file = (OutputFile){
        .files = files, .folder = folder_of(files, path), .turn = turn, .model = model, .descriptor = -1};
    file->path = arena_string(arena, path, strlen(path));
    PUSH(arena, &files->list, file);

    struct stat earlier;
    bool exists = stat(path, &earlier) == 0;
    if (!exists && (errno != ENOENT || !*path))
        fail_to_write(file);
    file->is_stream = exists && (!S_ISREG(earlier.st_mode) || is_link_to_standard_stream(path, &earlier));
    if (file->is_stream) {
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

OutputFile *output_file_open(OutputFiles *files, const char *path)
{
    return open_output(files, path, TURN_OF_THE_REST, NULL);
}

OutputFile *output_weights_open(OutputFile *model, const char *path)
{
    return open_output(model->files, path, TURN_OF_WEIGHTS, model);
}

StandIn output_stand_in(OutputFile *weights)
{
    if (weights->is_stream || weights->model->is_stream || !file_exists(weights->path))
        return (StandIn){0};
    OutputFile *file = open_output(weights->files, weights->model->path, TURN_OF_STAND_INS, NULL);
    file->weights = weights;
    file->weights_path = temporary_path(file);
    return (StandIn){file, path_base(file->weights_path)};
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
    return file->is_stream;
}

/* The commit. */

/* Returns false if there is no earlier file. A file system without hard links keeps none. */
static bool keep_earlier(OutputFile *file)
{
    const char *name = temporary_path(file);
    if (link(file->path, name) != 0)
        return errno != ENOENT;
    file->earlier = name;
    return true;
}

static void put_in_place(OutputFile *file)
{
    if (file->weights) {
        if (link(file->weights->temporary, file->weights_path) != 0)
            return; /* without hard links there is no stand-in */
        folder_sync(file->folder);
    }
    bool existed = keep_earlier(file);
    if (rename(file->temporary, file->path) != 0)
        fail_to_write(file);
    file->temporary = NULL;
    file->is_new = !existed;
    if (file->turn != TURN_OF_THE_REST)
        folder_sync(file->folder);
}

static void put_all_in_place(const OutputFiles *files)
{
    for (int turn = 0; turn < TURN_COUNT; turn++)
        for (int i = 0; i < files->list.count; i++)
            if (files->list.items[i]->turn == (Turn)turn && !files->list.items[i]->is_stream)
                put_in_place(files->list.items[i]);
}

static void make_final(const OutputFiles *files)
{
    for (int i = 0; i < files->folders.count; i++)
        folder_sync(files->folders.items[i]);
    for (int i = 0; i < files->list.count; i++) {
        OutputFile *file = files->list.items[i];
        if (file->earlier)
            unlink(file->earlier);
        file->earlier = NULL;
        file->is_new = false;
    }
    for (int i = 0; i < files->folders.count; i++)
        folder_sweep(files->folders.items[i]);
}

static void restore_signals(void *mask)
{
    pthread_sigmask(SIG_SETMASK, mask, NULL);
}

void output_files_commit(OutputFiles *files)
{
    Env *env = files->arena.env;
    for (int i = 0; i < files->list.count; i++)
        sync_content(files->list.items[i]);
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    Cleanup holding;
    defer(env, &holding, restore_signals, &before);
    /* A failure runs the newest cleanup first, and must put the files back while signals are held. */
    defer_cancel(env, &files->cleanup);
    defer(env, &files->cleanup, discard, files);
    for (int i = 0; i < files->list.count; i++)
        name_and_close(files->list.items[i]);
    put_all_in_place(files);
    make_final(files);
    defer_run(env, &files->cleanup);
    defer_run(env, &holding);
}
