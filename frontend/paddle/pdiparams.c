/* Each tensor is: u32 0, u64 levels, for each level (u64 n, n bytes), u32 0, i32 n, a TensorDesc of n bytes,
 * data. A TensorDesc is a protobuf message of varints: field 1 is the element type, and each field 2 a size.
 */
#include "frontend/paddle/pdiparams.h"

#include "base/file.h"
#include "base/path.h"

#include <stdlib.h>
#include <string.h>

const char *paddle_weights_path(Arena *arena, const char *program)
{
    const char *usual = path_with_extension(arena, program, ".pdiparams");
    const char *capitals = path_with_extension(arena, program, ".PDIPARAMS");
    return !file_exists(usual) && file_exists(capitals) ? capitals : usual;
}

typedef struct Reader {
    Env *env;
    const char *path, *name;
    const unsigned char *at, *end;
} Reader;

static _Noreturn void fail_mismatch(const Reader *reader, const char *problem)
{
    fail_begin(reader->env, STATUS_INVALID, "'%s' %s", reader->path, problem);
    error_note(&reader->env->error, "help", "the file is damaged, or holds the weights of another program");
    fail_raise(reader->env);
}

static _Noreturn void fail_at_weight(const Reader *reader, const char *problem)
{
    Scratch scratch;
    fail_mismatch(reader, arena_format(scratch_begin(reader->env, &scratch), "%s the weight '%.200s'",
                                       problem, reader->name));
}

static const unsigned char *take(Reader *reader, uint64_t size)
{
    if (size > (uint64_t)(reader->end - reader->at))
        fail_at_weight(reader, "ends before the end of");
    reader->at += size;
    return reader->at - size;
}

static uint64_t take_number(Reader *reader, DType dtype)
{
    return scalar_load(dtype, take(reader, dtype_size(dtype)), 0).u;
}

static uint64_t take_varint(Reader *reader)
{
    uint64_t number = 0;
    for (int shift = 0; shift < 64; shift += 7) {
        uint64_t byte = *take(reader, 1);
        number |= (byte & 0x7F) << shift;
        if (byte < 0x80)
            break;
    }
    return number;
}

static DType dtype_of_code(const Reader *reader, uint64_t code)
{
    static const struct {
        unsigned code;
        DType dtype;
    } codes[] = {{0, BOOL}, {1, I16}, {2, I32}, {3, I64}, {4, F16},
                 {5, F32},  {6, F64}, {20, U8}, {21, I8}, {22, BF16}};
    for (int i = 0; i < COUNT(codes); i++)
        if (codes[i].code == code)
            return codes[i].dtype;
    fail_at_weight(reader, "has an unknown element type for");
}

static Tensor take_description(Reader *reader)
{
    enum { DTYPE_TAG = 1 << 3, SIZE_TAG = 2 << 3 };
    uint64_t version = take_number(reader, U32);
    for (uint64_t levels = take_number(reader, U64); version == 0 && levels > 0; levels--)
        take(reader, take_number(reader, U64));
    if (version != 0 || take_number(reader, U32) != 0)
        fail_at_weight(reader, "has no tensor for");
    uint64_t size = take_number(reader, U32);
    Reader message = *reader;
    message.at = take(reader, size);
    message.end = reader->at;
    Tensor stored = {.dtype = BOOL};
    while (message.at < message.end) {
        uint64_t tag = take_varint(&message), number = take_varint(&message);
        if (tag == DTYPE_TAG)
            stored.dtype = dtype_of_code(reader, number);
        else if (tag == SIZE_TAG && stored.rank < MAX_RANK)
            stored.shape[stored.rank++] = (int64_t)number;
        else
            fail_at_weight(reader, "has no readable description of");
    }
    return stored;
}

bool same_tensor_type(const Tensor *a, const Tensor *b)
{
    return a->dtype == b->dtype && a->rank == b->rank &&
           memcmp(a->shape, b->shape, (size_t)a->rank * sizeof(int64_t)) == 0;
}

static void read_parameter(Reader *reader, Parameter *parameter)
{
    reader->name = parameter->name;
    Tensor stored = take_description(reader), *wanted = &parameter->tensor;
    if (!same_tensor_type(&stored, wanted)) {
        Scratch scratch;
        Arena *arena = scratch_begin(reader->env, &scratch);
        fail_mismatch(reader,
                      arena_format(arena, "holds %s where the program has the weight '%.200s' of type %s",
                                   tensor_type_string(arena, &stored), parameter->name,
                                   tensor_type_string(arena, wanted)));
    }
    wanted->data = (void *)take(reader, tensor_checked_bytes(reader->env, wanted));
}

static int by_name(const void *a, const void *b)
{
    return strcmp((*(Parameter *const *)a)->name, (*(Parameter *const *)b)->name);
}

void paddle_read_weights(Env *env, const char *path, const Blob *file, Parameter **parameters, int count)
{
    Reader reader = {env, path, NULL, file->data, (const unsigned char *)file->data + file->size};
    qsort(parameters, (size_t)count, sizeof *parameters, by_name);
    for (int i = 0; i < count; i++)
        read_parameter(&reader, parameters[i]);
    if (reader.at != reader.end)
        fail_mismatch(&reader, "holds more tensors than the program has weights");
}
