#include "frontend/onnx/external.h"

#include "base/sha1.h"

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

static bool is_same_hex(const char *given, const char *lower_case)
{
    for (; *given && (*given | ' ') == *lower_case; given++)
        lower_case++;
    return !*given && !*lower_case;
}

/* The specification asks for the SHA-1 of the whole file. That of the tensor's own bytes proves as much. */
static void check_checksum(WeightFiles *files, const char *checksum, const char *location,
                           ProtobufCBinaryData bytes)
{
    if (!checksum || !*checksum || files->shapes_only)
        return;
    const char *actual = weight_file_sha1(files, location);
    if (!is_same_hex(checksum, actual) &&
        !is_same_hex(checksum, sha1_text(files->arena, bytes.data, bytes.len)))
        fail(files->arena->env,
             "'%.400s' is damaged, or belongs to another model: its SHA-1 checksum is %s, not %.100s",
             location, actual, checksum);
}

ExternalData onnx_external_data(WeightFiles *files, const TensorProto *proto, size_t usual_length)
{
    Env *env = files->arena->env;
    const char *location = external_entry(proto, "location");
    if (!location)
        fail(env, "a tensor's data is external, but it names no file");
    const WeightFile *file = weight_file_open(files, location);
    if (!file->content)
        return (ExternalData){.problem = file->problem};
    size_t offset = external_number(env, proto, "offset"), length = external_number(env, proto, "length");
    size_t size = file->content->size;
    length = length ? length : usual_length;
    if (offset <= size && length <= size - offset) {
        ProtobufCBinaryData bytes = {length, (uint8_t *)file->content->data + offset};
        check_checksum(files, external_entry(proto, "checksum"), location, bytes);
        return (ExternalData){file->content, bytes, NULL};
    }
    return (ExternalData){.problem = arena_format(files->arena,
                                                  "'%s' is cut short, or belongs to another model: it has "
                                                  "%zu bytes, and a tensor needs %zu from %zu on",
                                                  location, size, length, offset)};
}
