#include "frontend/onnx/external.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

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

ExternalData onnx_external_data(Importer *importer, const TensorProto *proto, size_t usual_length)
{
    Env *env = importer->env;
    const char *location = external_entry(proto, "location");
    if (!location)
        fail(env, "a tensor's data is external, but it names no file");
    const WeightFile *file = weight_file_open(importer->weight_files, location);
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
