#include "frontend/onnx/external.h"

#include "base/file.h"
#include "base/path.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

typedef struct DataFile {
    Env *env;
    const char *path;
    Blob *content;       /* NULL if it could not be read */
    const char *problem; /* why not */
} DataFile;

static const char *external_entry(const TensorProto *proto, const char *key)
{
    for (size_t i = 0; i < proto->n_external_data; i++)
        if (strcmp(proto->external_data[i]->key, key) == 0)
            return proto->external_data[i]->value;
    return NULL;
}

static size_t external_number(Env *env, const TensorProto *proto, const char *key)
{
    const char *text = external_entry(proto, key);
    if (!text)
        return 0;
    char *end;
    errno = 0;
    long long number = strtoll(text, &end, 10);
    if (errno || end == text || *end || number < 0)
        fail(env, "the %s of a tensor's external data is '%s', which is no number of bytes", key, text);
    return (size_t)number;
}

static void read_content(void *argument)
{
    DataFile *file = argument;
    file->content = blob_keep(file_read(file->env, file->path));
}

static void load(Importer *importer, DataFile *file, const char *location)
{
    Env *env = importer->env;
    const char *model = importer->file->path;
    file->path = model ? path_beside_model(importer->arena, model, location) : NULL;
    if (!file->path || !file_exists(file->path)) {
        file->problem =
            arena_format(importer->arena, "the model keeps its weights in the file '%s', which %s", location,
                         model ? "is missing from its folder" : "a model that comes from memory cannot open");
        return;
    }
    PUSH(importer->arena, &importer->blobs, NULL); /* first, since it can fail */
    if (protect(env, read_content, file))
        importer->blobs.items[importer->blobs.count - 1] = file->content;
    else if (importer->options->shapes_only && env->error.status != STATUS_NO_MEMORY)
        file->problem = arena_format(importer->arena, "%s", env->error.message);
    else
        fail_raise(env);
}

static const DataFile *data_file(Importer *importer, const char *location)
{
    DataFile *file = map_get_string(&importer->data_files, location);
    if (file)
        return file;
    file = COPY_ARRAY(importer->arena, DataFile, &(DataFile){.env = importer->env}, 1);
    load(importer, file, location);
    map_put_string(importer->arena, &importer->data_files, location, file);
    return file;
}

ExternalData onnx_external_data(Importer *importer, const TensorProto *proto, size_t usual_length)
{
    Env *env = importer->env;
    const char *location = external_entry(proto, "location");
    if (!location)
        fail(env, "a tensor's data is external, but it names no file");
    const DataFile *file = data_file(importer, location);
    if (!file->content)
        return (ExternalData){.problem = file->problem};
    size_t offset = external_number(env, proto, "offset"), length = external_number(env, proto, "length");
    size_t size = file->content->size;
    length = length ? length : usual_length;
    if (offset <= size && length <= size - offset)
        return (ExternalData){file->content, {length, (uint8_t *)file->content->data + offset}, NULL};
    return (ExternalData){.problem = arena_format(importer->arena,
                                                  "'%s' is cut short, or belongs to another model: it has "
                                                  "%zu bytes, and a tensor needs %zu from %zu on",
                                                  location, size, length, offset)};
}
