#include "frontend/tensors/safetensors.h"

#include "base/hash.h"
#include "base/output.h"
#include "base/text.h"
#include "frontend/json.h"

#include <string.h>

enum { LENGTH_SIZE = 8, LONGEST_HEADER = 100000000, DATA_ALIGNMENT = 64 };

#define OWN_OPENING "{\"__metadata__\":{\"producer\":\"dimc\",\"model\":"

static const char *const type_names[UNPACKED_DTYPE_COUNT] = {
    [F16] = "F16", [BF16] = "BF16", [F32] = "F32",   [F64] = "F64", [I8] = "I8",
    [I16] = "I16", [I32] = "I32",   [I64] = "I64",   [U8] = "U8",   [U16] = "U16",
    [U32] = "U32", [U64] = "U64",   [BOOL] = "BOOL",
};

bool safetensors_recognise(FileBytes file)
{
    return file.size > LENGTH_SIZE && ((const char *)file.data)[LENGTH_SIZE - 1] == 0 &&
           file_opens_object(file, LENGTH_SIZE);
}

static FileBytes header_of(Env *env, FileBytes file)
{
    if (!safetensors_recognise(file))
        fail_in_file(env, file, "is not a .safetensors file");
    FileBytes text = file_part(env, file, LENGTH_SIZE, file_integer(env, file, 0, LENGTH_SIZE));
    if (text.size > LONGEST_HEADER)
        fail_in_file(env, file, "has a header that passes the limit of %d bytes", LONGEST_HEADER);
    return text;
}

/* JSON may hold \u0000, but neither a key of jansson nor a name of dimc can. It is read as U+FFFD. */
static const char *without_null_escapes(Arena *arena, FileBytes text)
{
    static const char null[] = "\\u0000", replacement[] = "\\ufffd";
    enum { SIZE = sizeof null - 1 };
    if (!memmem(text.data, text.size, null, SIZE))
        return text.data;
    char *copy = COPY_ARRAY(arena, char, text.data, text.size);
    for (size_t at = 0; at + SIZE <= text.size; at += copy[at] == '\\' ? 2 : 1)
        if (memcmp(copy + at, null, SIZE) == 0)
            memcpy(copy + at, replacement, SIZE);
    return copy;
}

static _Noreturn void fail_entry(Env *env, FileBytes file, const char *name, const char *problem)
{
    fail_in_file(env, file, "is damaged: the tensor '%.200s' %s", name, problem);
}

static Tensor read_entry(Env *env, FileBytes file, uint64_t data_at, const char *name, json_t *entry)
{
    const char *type;
    json_t *shape;
    json_int_t begin, end;
    if (json_unpack(entry, "{s:s, s:o, s:[II!]}", "dtype", &type, "shape", &shape, "data_offsets", &begin,
                    &end) != 0 ||
        !json_is_array(shape) || begin < 0 || end < begin)
        fail_entry(env, file, name, "lacks a valid dtype, shape or data_offsets");
    if (json_array_size(shape) > MAX_RANK)
        fail_in_file(env, file, "holds '%.200s', whose rank passes the limit of %d", name, MAX_RANK);
    Tensor tensor = {.rank = (int)json_array_size(shape)};
    for (int i = 0; i < tensor.rank; i++) {
        if (!json_is_integer(json_array_get(shape, (size_t)i)))
            fail_entry(env, file, name, "has a size that is no integer");
        tensor.shape[i] = json_integer_value(json_array_get(shape, (size_t)i));
    }
    tensor.dtype = DTYPE_COUNT;
    for (int i = 0; i < COUNT(type_names); i++)
        if (strcmp(type, type_names[i]) == 0)
            tensor.dtype = (DType)i;
    if (tensor.dtype == DTYPE_COUNT)
        return tensor;
    if (file_tensor_bytes(env, file, &tensor) != (uint64_t)(end - begin))
        fail_entry(env, file, name, "has another number of bytes than its shape needs");
    tensor.data = (void *)file_part(env, file, data_at + (uint64_t)begin, (uint64_t)(end - begin)).data;
    return tensor;
}

NamedTensors safetensors_read(Arena *arena, FileBytes file)
{
    Env *env = arena->env;
    FileBytes text = header_of(env, file);
    json_error_t error;
    Cleanup cleanup;
    json_t *header = parse_json(env, &cleanup, without_null_escapes(arena, text), text.size,
                                JSON_REJECT_DUPLICATES, &error),
           *entry;
    if (!header)
        fail_in_file(env, file, "has a damaged header: %s", error.text);
    VEC(NamedTensor) tensors = {0};
    const char *name;
    json_object_foreach(header, name, entry)
    {
        if (strcmp(name, "__metadata__") == 0)
            continue;
        Tensor tensor = read_entry(env, file, LENGTH_SIZE + text.size, name, entry);
        PUSH(arena, &tensors, (NamedTensor){arena_string(arena, name, strlen(name)), tensor});
    }
    defer_run(env, &cleanup);
    return (NamedTensors){tensors.items, tensors.count};
}

static size_t byte_count(const Tensor *tensor)
{
    return dtype_bytes(tensor->dtype, tensor_count(tensor));
}

/* The format has no 4-bit integers, so such a tensor is stored as the vector of its bytes. */
static Tensor stored_form(const Tensor *tensor)
{
    return dtype_is_packed(tensor->dtype) ? (Tensor){U8, 1, {(int64_t)byte_count(tensor)}, tensor->data}
                                          : *tensor;
}

static void add_entry(Text *header, const NamedTensor *item, size_t offset)
{
    Tensor stored = stored_form(&item->tensor);
    text_add(header, ",");
    text_add_quoted(header, item->name);
    text_format(header, ":{\"dtype\":\"%s\",\"shape\":[", type_names[stored.dtype]);
    for (int axis = 0; axis < stored.rank; axis++)
        text_format(header, "%s%lld", axis ? "," : "", (long long)stored.shape[axis]);
    text_format(header, "],\"data_offsets\":[%zu,%zu]}", offset, offset + byte_count(&stored));
}

static Text begin_header(Arena *arena, const char *model)
{
    Text header = {.arena = arena};
    text_add(&header, OWN_OPENING);
    text_add_quoted(&header, model);
    return header;
}

const char *safetensors_digest(Arena *arena, NamedTensors tensors)
{
    uint64_t digest = 0;
    for (const NamedTensor *item = tensors.items; item < tensors.items + tensors.count; item++) {
        digest = hash_bytes(digest, item->name, strlen(item->name));
        digest = hash_bytes(digest, item->tensor.data, byte_count(&item->tensor));
    }
    return arena_format(arena, "%016llx", (unsigned long long)digest);
}

/* The format allows no gaps, so the widest elements go first, which aligns every tensor. */
void safetensors_write(Arena *arena, OutputFile *file, NamedTensors tensors, const char *model,
                       const char *digest)
{
    VEC(const Tensor *) order = {0};
    Text header = begin_header(arena, model);
    text_format(&header, ",\"digest\":\"%s\"}", digest);
    size_t offset = 0;
    for (size_t width = sizeof(double); width; width /= 2)
        for (int i = 0; i < tensors.count; i++) {
            const Tensor *tensor = &tensors.items[i].tensor;
            if (dtype_size(tensor->dtype) != width)
                continue;
            add_entry(&header, &tensors.items[i], offset);
            offset += byte_count(tensor);
            PUSH(arena, &order, tensor);
        }
    text_add(&header, "}");
    while ((LENGTH_SIZE + header.size) % DATA_ALIGNMENT)
        text_add(&header, " ");
    output_file_write(file, &(uint64_t){header.size}, LENGTH_SIZE);
    output_file_write(file, header.bytes, header.size);
    for (int i = 0; i < order.count; i++)
        output_file_write(file, order.items[i]->data, byte_count(order.items[i]));
}

bool safetensors_was_written_for(Arena *arena, const char *path, const char *model)
{
    return file_holds(arena, path, LENGTH_SIZE, begin_header(arena, model).bytes);
}

bool safetensors_has_other_digest(Arena *arena, FileBytes file, const char *digest)
{
    FileBytes header = header_of(arena->env, file);
    const char *entry = arena_format(arena, "\",\"digest\":\"%s\"}", digest);
    return file_starts_with(header, OWN_OPENING) && !memmem(header.data, header.size, entry, strlen(entry));
}
