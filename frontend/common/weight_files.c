#include "frontend/common/weight_files.h"

#include "base/loaded.h"
#include "base/path.h"
#include "base/sha1.h"

#include <string.h>

static void release_contents(void *argument)
{
    const WeightFiles *files = argument;
    for (int i = 0; i < files->opened.count; i++)
        if (files->opened.items[i]->content)
            blob_release(files->opened.items[i]->content);
}

void weight_files_begin(WeightFiles *files, Arena *arena, const ModelFile *model, const LoadOptions *options)
{
    *files = (WeightFiles){.arena = arena,
                           .model_path = model->path,
                           .shapes_only = options->shapes_only,
                           .map_files = options->map_files};
    defer(arena->env, &files->cleanup, release_contents, files);
}

void weight_files_end(WeightFiles *files)
{
    defer_run(files->arena->env, &files->cleanup);
}

static void read_newest(void *argument)
{
    const WeightFiles *files = argument;
    WeightFile *file = files->opened.items[files->opened.count - 1];
    Blob *content = loaded_read(files->arena->env, file->path, files->model_path, files->map_files);
    if (files->read_index)
        file->index = files->read_index(files, file, content);
    file->content = blob_keep(content);
}

static const WeightFile *open_new(WeightFiles *files, const char *name)
{
    Arena *arena = files->arena;
    Env *env = arena->env;
    WeightFile *file = NEW(arena, WeightFile);
    PUSH(arena, &files->opened, file);
    file->name = arena_string(arena, name, strlen(name));
    file->path = files->model_path ? path_beside_model(arena, files->model_path, name) : NULL;
    if (!file->path || !file_exists(file->path)) {
        file->problem = arena_format(
            arena, "the model keeps its weights in the file '%.400s', which %s", name,
            file->path ? "is missing from its folder" : "a model that comes from memory cannot open");
    } else if (!protect(env, read_newest, files)) {
        if (!files->shapes_only || env->error.status == STATUS_NO_MEMORY)
            fail_raise(env);
        file->problem = arena_format(arena, "%s", env->error.message);
    }
    return file;
}

const WeightFile *weight_file_open(WeightFiles *files, const char *name)
{
    const WeightFile *file = map_get_string(&files->by_name, name);
    if (!file) {
        file = open_new(files, name);
        map_put_string(files->arena, &files->by_name, file->name, file);
    }
    return file;
}

const char *weight_file_sha1(WeightFiles *files, const char *name)
{
    WeightFile *file = map_get_string(&files->by_name, name);
    if (!file->sha1)
        file->sha1 = sha1_text(files->arena, file->content->data, file->content->size);
    return file->sha1;
}

Value missing_weight(const WeightFiles *files, Graph *graph, Type type, const char *problem)
{
    if (!files->shapes_only)
        fail(graph->env, "%s", problem);
    return ConstantMissing(graph, type, intern(graph->context, problem));
}
