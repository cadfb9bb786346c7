#include "base/loaded.h"

#include "base/path.h"

#include <string.h>

static LoadedFile *find_file(const Env *env, const char *path)
{
    return env->loaded && path ? map_get_string(&env->loaded->by_path, path) : NULL;
}

static LoadedFile *new_file(LoadedFiles *files, const char *path)
{
    LoadedFile *file = NEW(files->arena, LoadedFile);
    file->path = arena_string(files->arena, path, strlen(path));
    PUSH(files->arena, &files->all, file);
    map_put_string(files->arena, &files->by_path, file->path, file);
    return file;
}

Blob *loaded_read(Env *env, const char *path, const char *model_path, bool map)
{
    FileStamp stamp;
    Blob *content = file_load(env, path, map, &stamp);
    if (!env->loaded || !stamp.is_regular)
        return content;
    LoadedFile *file = find_file(env, path);
    file = file ? file : new_file(env->loaded, path);
    *file = (LoadedFile){.path = file->path,
                         .model = find_file(env, model_path),
                         .holds_weights = model_path != NULL,
                         .is_mapped = content->storage == BLOB_MAPPED_FILE,
                         .content = stamp,
                         .name = file_name_stamp(path)};
    return content;
}

void loaded_has_other_format(Env *env, const char *path)
{
    LoadedFile *file = find_file(env, path);
    if (file)
        file->has_other_format = true;
}

static bool is_named_by(const LoadedFile *file, FileStamp name)
{
    return stamps_equal(name, file->content) || stamps_equal(name, file->name);
}

/* A model may be saved over itself, and its weights then go with it. One from a stream may have been any
 * file. */
static bool may_replace(const LoadedFile *file, const char *path, const char *model_path)
{
    if (file->holds_weights)
        return model_path && (!file->model || strcmp(file->model->path, model_path) == 0 ||
                              files_are_one(file->model->path, model_path));
    return !model_path && !file->has_other_format &&
           path_has_extension(path, ".onnx") == path_has_extension(file->path, ".onnx");
}

void loaded_check_output(Env *env, const char *path, const char *model_path)
{
    FileStamp name = file_name_stamp(path);
    for (int i = 0; env->loaded && name.inode && i < env->loaded->all.count; i++) {
        const LoadedFile *file = env->loaded->all.items[i];
        if (!is_named_by(file, name) || may_replace(file, path, model_path))
            continue;
        if (file->holds_weights)
            fail_begin(env, STATUS_USAGE, "cannot write '%.400s': it holds the weights of the source", path);
        else
            fail_begin(env, STATUS_USAGE,
                       "cannot write '%.400s': it is the source, and would be replaced by another format",
                       path);
        error_note(&env->error, "help", "give the output another name");
        fail_raise(env);
    }
}

/* A file that was renamed away or deleted still backs its mapping. */
void loaded_check_unchanged(Env *env)
{
    for (int i = 0; env->loaded && i < env->loaded->all.count; i++) {
        const LoadedFile *file = env->loaded->all.items[i];
        FileStamp now = file->is_mapped ? file_stamp(file->path) : file->content;
        if (now.device == file->content.device && now.inode == file->content.inode &&
            !stamps_equal(now, file->content))
            fail(env, "'%.400s' was overwritten while it was in use", file->path);
    }
}
