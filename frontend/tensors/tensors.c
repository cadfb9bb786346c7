#include "frontend/tensors/tensors.h"

#include "frontend/tensors/npy.h"
#include "frontend/tensors/npz.h"
#include "frontend/tensors/safetensors.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "tensor files are read in place");

void fail_in_file(Env *env, FileBytes file, const char *format, ...)
{
    char problem[ERROR_MESSAGE_SIZE / 2];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(problem, sizeof problem, format, arguments);
    va_end(arguments);
    fail(env, "'%.400s' %s", file.name, problem);
}

bool file_starts_with(FileBytes file, const char *magic)
{
    return file.size >= strlen(magic) && memcmp(file.data, magic, strlen(magic)) == 0;
}

bool file_opens_object(FileBytes file, size_t offset)
{
    const char *text = file.data;
    while (offset < file.size && text[offset] && strchr(" \t\r\n", text[offset]))
        offset++;
    return offset < file.size && text[offset] == '{';
}

FileBytes file_part(Env *env, FileBytes file, uint64_t offset, uint64_t size)
{
    if (offset > file.size || size > file.size - offset)
        fail_in_file(env, file, "is cut short: it has %zu bytes, but %llu are needed from byte %llu on",
                     file.size, (unsigned long long)size, (unsigned long long)offset);
    return (FileBytes){file.name, (const char *)file.data + offset, size};
}

uint64_t file_integer(Env *env, FileBytes file, uint64_t offset, int size)
{
    uint64_t value = 0;
    memcpy(&value, file_part(env, file, offset, (uint64_t)size).data, (size_t)size);
    return value;
}

size_t file_tensor_bytes(Env *env, FileBytes file, const Tensor *tensor)
{
    Handler handler;
    if (setjmp(*handler_enter(env, &handler)) != 0)
        fail_in_file(env, file, "has a bad shape: %.300s", env->error.message);
    size_t bytes = tensor_checked_bytes(env, tensor);
    handler_leave(env, &handler);
    return bytes;
}

void tensor_align(Arena *arena, Tensor *tensor)
{
    if ((uintptr_t)tensor->data % dtype_size(tensor->dtype))
        tensor->data =
            arena_copy(arena, tensor->data, (size_t)tensor_count(tensor), dtype_size(tensor->dtype));
}

static NamedTensors aligned_safetensors(Arena *arena, FileBytes file)
{
    NamedTensors stored = safetensors_read(arena, file);
    NamedTensor *items = COPY_ARRAY(arena, NamedTensor, stored.items, stored.count);
    for (int i = 0; i < stored.count; i++) {
        if (items[i].tensor.dtype == DTYPE_COUNT)
            fail_as(arena->env, STATUS_UNSUPPORTED,
                    "'%.200s' in '%.400s' has an element type that dimc lacks", items[i].name, file.name);
        tensor_align(arena, &items[i].tensor);
    }
    return (NamedTensors){items, stored.count};
}

NamedTensors tensors_read(Arena *arena, FileBytes file)
{
    if (safetensors_recognise(file) && !file_starts_with(file, NPY_MAGIC))
        return aligned_safetensors(arena, file);
    if (file_starts_with(file, "PK\3\4") || file_starts_with(file, "PK\5\6"))
        return npz_read(arena, file);
    NamedTensor *only = NEW(arena, NamedTensor);
    only->tensor = npy_read(arena, file);
    return (NamedTensors){only, 1};
}

static bool is_negative(Scalar value, DType dtype)
{
    return dtype_is_float(dtype) ? value.f < 0 : dtype_is_signed(dtype) && value.i < 0;
}

/* A float may be rounded, but not to infinity. Anything else must come back as it was. */
static bool survives(Scalar value, DType from, Scalar converted, DType to)
{
    if (dtype_is_float(to))
        return !isinf(converted.f) || (dtype_is_float(from) && isinf(value.f));
    Scalar back = scalar_cast(converted, to, from);
    if (dtype_is_float(from))
        return back.f == value.f && value.f < (dtype_is_signed(to) ? 0x1p63 : 0x1p64);
    return back.u == value.u && is_negative(value, from) == is_negative(converted, to);
}

bool tensor_convert(const Tensor *from, const Tensor *to)
{
    bool fits = true;
    for (int64_t i = 0, count = tensor_count(from); i < count; i++) {
        Scalar value = scalar_load(from->dtype, from->data, i);
        Scalar converted = scalar_cast(value, from->dtype, to->dtype);
        fits &= survives(value, from->dtype, converted, to->dtype);
        scalar_store(to->dtype, to->data, i, converted);
    }
    return fits;
}
