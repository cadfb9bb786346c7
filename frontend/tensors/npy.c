/* An `.npy` file is a magic string, a version, the length of a header, the header and the elements.
 * The header is a Python dict: {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), } */
#include "frontend/tensors/npy.h"

#include "base/output.h"

#include <stdio.h>
#include <string.h>

enum { VERSION_AT = 6, LENGTH_AT = 8, HEADER_ALIGNMENT = 64 };

/* NumPy has no bf16; ml_dtypes saves it as two bytes of no type. */
static const char *const type_codes[UNPACKED_DTYPE_COUNT] = {
    [F16] = "f2", [BF16] = "V2", [F32] = "f4", [F64] = "f8", [I8] = "i1",  [I16] = "i2",  [I32] = "i4",
    [I64] = "i8", [U8] = "u1",   [U16] = "u2", [U32] = "u4", [U64] = "u8", [BOOL] = "b1",
};

typedef struct Header {
    Arena *arena;
    FileBytes file;
    const char *at;
    Tensor tensor;
    bool big_endian, column_major;
} Header;

static _Noreturn void fail_damaged(const Header *header)
{
    fail_in_file(header->arena->env, header->file, "has a damaged header, at \"%.20s\"", header->at);
}

static bool skip(Header *header, const char *text)
{
    header->at += strspn(header->at, " \t\r\n");
    bool found = strncmp(header->at, text, strlen(text)) == 0;
    header->at += found ? strlen(text) : 0;
    return found;
}

static void expect(Header *header, const char *text)
{
    if (!skip(header, text))
        fail_damaged(header);
}

static const char *read_quoted(Header *header)
{
    if (!skip(header, "'"))
        expect(header, "\"");
    const char *start = header->at, *end = strchr(start, start[-1]);
    if (!end)
        fail_damaged(header);
    header->at = end + 1;
    return arena_string(header->arena, start, (size_t)(end - start));
}

static void read_descr(Header *header)
{
    Env *env = header->arena->env;
    if (skip(header, "["))
        fail_in_file(env, header->file, "holds records with fields, not plain numbers");
    const char *descr = read_quoted(header), *code = descr + (*descr && strchr("<>|=", *descr));
    header->big_endian = *descr == '>';
    for (int i = 0; i < UNPACKED_DTYPE_COUNT; i++)
        if (strcmp(code, type_codes[i]) == 0) {
            header->tensor.dtype = (DType)i;
            return;
        }
    const char *what = *code == 'O'                   ? "Python objects"
                       : *code == 'c'                 ? "complex numbers"
                       : *code == 'U' || *code == 'S' ? "strings"
                                                      : "elements";
    fail_in_file(env, header->file, "holds %s ('%.20s'), for which dimc has no element type", what, descr);
}

static void read_shape(Header *header)
{
    Env *env = header->arena->env;
    Tensor *tensor = &header->tensor;
    expect(header, "(");
    for (tensor->rank = 0; !skip(header, ")"); tensor->rank++) {
        if (tensor->rank == MAX_RANK)
            fail_in_file(env, header->file, "has a rank that passes the limit of %d", MAX_RANK);
        size_t digits = strspn(header->at, "0123456789");
        if (digits == 0 || digits > 18)
            fail_damaged(header);
        int64_t size = 0;
        for (; digits; digits--)
            size = 10 * size + (*header->at++ - '0');
        tensor->shape[tensor->rank] = size;
        skip(header, "L"); /* Python 2 wrote long integers so */
        if (!skip(header, ",") && *header->at != ')')
            fail_damaged(header);
    }
}

static void read_dict(Header *header)
{
    header->tensor = (Tensor){.dtype = DTYPE_COUNT, .rank = -1};
    expect(header, "{");
    while (!skip(header, "}")) {
        const char *key = read_quoted(header);
        expect(header, ":");
        if (strcmp(key, "descr") == 0)
            read_descr(header);
        else if (strcmp(key, "shape") == 0)
            read_shape(header);
        else if (strcmp(key, "fortran_order") != 0)
            fail_damaged(header);
        else if (skip(header, "True"))
            header->column_major = true;
        else
            expect(header, "False");
        skip(header, ",");
    }
    if (header->tensor.dtype == DTYPE_COUNT || header->tensor.rank < 0)
        fail_damaged(header);
}

/* Copies the elements into row-major order and this machine's byte order. */
static void *rearranged(const Header *header)
{
    const Tensor *tensor = &header->tensor;
    size_t size = dtype_size(tensor->dtype);
    int64_t count = tensor_count(tensor), strides[MAX_RANK], index[MAX_RANK] = {0}, from = 0;
    tensor_strides(tensor, strides);
    for (int axis = 0; header->column_major && axis < tensor->rank; axis++)
        strides[axis] = axis ? strides[axis - 1] * tensor->shape[axis - 1] : 1;
    char *copy = arena_alloc(header->arena, (size_t)count, size), *to = copy;
    for (int64_t i = 0; i < count; i++) {
        const char *element = (const char *)tensor->data + (size_t)from * size;
        for (size_t byte = 0; byte < size; byte++)
            *to++ = element[header->big_endian ? size - 1 - byte : byte];
        for (int axis = tensor->rank - 1; axis >= 0; axis--) {
            from += strides[axis];
            if (++index[axis] < tensor->shape[axis])
                break;
            from -= strides[axis] * index[axis];
            index[axis] = 0;
        }
    }
    return copy;
}

Tensor npy_read(Arena *arena, FileBytes file)
{
    Env *env = arena->env;
    if (!file_starts_with(file, NPY_MAGIC))
        fail_in_file(env, file, "is %s; write one with numpy.save",
                     file.size ? "not an .npy file" : "empty, not an .npy file");
    int version = (int)file_integer(env, file, VERSION_AT, 1), length_size = version == 1 ? 2 : 4;
    if (version < 1 || version > 3)
        fail_in_file(env, file, "has version %d of the .npy format, and dimc reads 1 to 3", version);
    uint64_t start = LENGTH_AT + (uint64_t)length_size;
    FileBytes text = file_part(env, file, start, file_integer(env, file, LENGTH_AT, length_size));
    Header header = {.arena = arena, .file = file, .at = arena_string(arena, text.data, text.size)};
    read_dict(&header);

    Tensor *tensor = &header.tensor;
    tensor->data = (void *)file_part(env, file, start + text.size, file_tensor_bytes(env, file, tensor)).data;
    if (header.big_endian || header.column_major)
        tensor->data = rearranged(&header);
    tensor_align(arena, tensor);
    return *tensor;
}

void npy_write(OutputFile *file, const Tensor *tensor)
{
    enum { DICT_AT = LENGTH_AT + 2, LONGEST = 8 * HEADER_ALIGNMENT };
    char header[LONGEST] = NPY_MAGIC "\1";
    size_t element = dtype_size(tensor->dtype);
    int size = DICT_AT;
    size += snprintf(header + size, (size_t)(LONGEST - size),
                     "{'descr': '%c%s', 'fortran_order': False, 'shape': (",
                     element == 1 || tensor->dtype == BF16 ? '|' : '<', type_codes[tensor->dtype]);
    for (int i = 0; i < tensor->rank; i++)
        size += snprintf(header + size, (size_t)(LONGEST - size), "%s%lld", i ? ", " : "",
                         (long long)tensor->shape[i]);
    size += snprintf(header + size, (size_t)(LONGEST - size), "%s), }", tensor->rank == 1 ? "," : "");
    while ((size + 1) % HEADER_ALIGNMENT)
        header[size++] = ' ';
    header[size++] = '\n';
    scalar_store(U16, header + LENGTH_AT, 0, (Scalar){.u = (uint64_t)(size - DICT_AT)});
    output_file_write(file, header, (size_t)size);
    output_file_write(file, tensor->data, (size_t)tensor_count(tensor) * element);
}
