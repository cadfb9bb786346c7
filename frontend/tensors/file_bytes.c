#include "frontend/tensors/file_bytes.h"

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
