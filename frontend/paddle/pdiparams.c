/* The file is one tensor after another, and each of those is
 *
 *     u32 0     u64 count, and so many times: u64 n, n bytes     u32 0     i32 n, n bytes     its elements
 *     version   the offsets of ragged levels, which are skipped  version   its description
 *
 * The description is a protobuf message of varints: field 1 is the element type, and each field 2 a size. */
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

typedef struct WeightCursor {
    Env *env;
    const char *path, *name;
    const unsigned char *at, *end;
} WeightCursor;

static _Noreturn void fail_mismatch(const WeightCursor *cursor, const char *problem)
{
    fail_begin(cursor->env, STATUS_INVALID, "'%s' %s", cursor->path, problem);
    error_note(&cursor->env->error, "help", "the file is damaged, or holds the weights of another program");
    fail_raise(cursor->env);
}

static _Noreturn void fail_at_weight(const WeightCursor *cursor, const char *problem)
{
    Scratch scratch;
    fail_mismatch(cursor, arena_format(scratch_begin(cursor->env, &scratch), "%s the weight '%.200s'",
                                       problem, cursor->name));
}

static const unsigned char *take(WeightCursor *cursor, uint64_t size)
{
    if (size > (uint64_t)(cursor->end - cursor->at))
        fail_at_weight(cursor, "ends before the end of");
    cursor->at += size;
    return cursor->at - size;
}

static uint64_t take_number(WeightCursor *cursor, DType dtype)
{
    return scalar_load(dtype, take(cursor, dtype_size(dtype)), 0).u;
}

static uint64_t take_varint(WeightCursor *cursor)
{
    uint64_t number = 0;
    for (int shift = 0; shift < 64; shift += 7) {
        uint64_t byte = *take(cursor, 1);
        number |= (byte & 0x7F) << shift;
        if (byte < 0x80)
            break;
    }
    return number;
}

static DType dtype_of_code(const WeightCursor *cursor, uint64_t code)
{
    static const struct {
        unsigned code;
        DType dtype;
    } codes[] = {{0, BOOL}, {1, I16}, {2, I32}, {3, I64}, {4, F16},
                 {5, F32},  {6, F64}, {20, U8}, {21, I8}, {22, BF16}};
    for (int i = 0; i < COUNT(codes); i++)
        if (codes[i].code == code)
            return codes[i].dtype;
    fail_at_weight(cursor, "has an unknown element type for");
}

static Tensor take_description(WeightCursor *cursor)
{
    enum { DTYPE_TAG = 1 << 3, SIZE_TAG = 2 << 3 };
    uint64_t version = take_number(cursor, U32);
    for (uint64_t levels = take_number(cursor, U64); version == 0 && levels > 0; levels--)
        take(cursor, take_number(cursor, U64));
    if (version != 0 || take_number(cursor, U32) != 0)
        fail_at_weight(cursor, "has no tensor for");
    uint64_t size = take_number(cursor, U32);
    WeightCursor message = *cursor;
    message.at = take(cursor, size);
    message.end = cursor->at;
    Tensor stored = {.dtype = BOOL};
    while (message.at < message.end) {
        uint64_t tag = take_varint(&message), number = take_varint(&message);
        if (tag == DTYPE_TAG)
            stored.dtype = dtype_of_code(cursor, number);
        else if (tag == SIZE_TAG && stored.rank < MAX_RANK)
            stored.shape[stored.rank++] = (int64_t)number;
        else
            fail_at_weight(cursor, "has no readable description of");
    }
    return stored;
}

static void read_parameter(WeightCursor *cursor, Parameter *parameter)
{
    cursor->name = parameter->name;
    Tensor stored = take_description(cursor), *wanted = &parameter->tensor;
    if (!tensor_same_type(&stored, wanted)) {
        Scratch scratch;
        Arena *arena = scratch_begin(cursor->env, &scratch);
        fail_mismatch(cursor,
                      arena_format(arena, "holds %s where the program has the weight '%.200s' of type %s",
                                   tensor_type_string(arena, &stored), parameter->name,
                                   tensor_type_string(arena, wanted)));
    }
    wanted->data = (void *)take(cursor, tensor_checked_bytes(cursor->env, wanted));
}

static int by_name(const void *a, const void *b)
{
    return strcmp((*(Parameter *const *)a)->name, (*(Parameter *const *)b)->name);
}

void paddle_read_weights(Env *env, const char *path, const Blob *file, Parameter **parameters, int count)
{
    WeightCursor cursor = {env, path, NULL, file->data, (const unsigned char *)file->data + file->size};
    qsort(parameters, (size_t)count, sizeof *parameters, by_name);
    for (int i = 0; i < count; i++)
        read_parameter(&cursor, parameters[i]);
    if (cursor.at != cursor.end)
        fail_mismatch(&cursor, "holds more tensors than the program has weights");
}
