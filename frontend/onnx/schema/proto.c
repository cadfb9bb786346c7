#include "frontend/onnx/schema/proto.h"

#include <string.h>

static const int type_codes[DTYPE_COUNT] = {
    [F32] = 1,  [U8] = 2,   [I8] = 3,   [U16] = 4,  [I16] = 5,   [I32] = 6, [I64] = 7, [BOOL] = 9,
    [F16] = 10, [F64] = 11, [U32] = 12, [U64] = 13, [BF16] = 16, [U4] = 21, [I4] = 22,
};

static const char *const lacking_types[] = {
    [8] = "string",          [14] = "complex64",  [15] = "complex128",     [17] = "float8e4m3fn",
    [18] = "float8e4m3fnuz", [19] = "float8e5m2", [20] = "float8e5m2fnuz", [23] = "float4e2m1",
    [24] = "float8e8m0",     [25] = "uint2",      [26] = "int2",           [27] = "float6e2m3",
    [28] = "float6e3m2",
};

int onnx_type_code(DType dtype)
{
    return type_codes[dtype];
}

bool onnx_find_dtype(int64_t code, DType *dtype)
{
    for (*dtype = 0; *dtype < DTYPE_COUNT; ++*dtype)
        if (type_codes[*dtype] == code)
            return true;
    return false;
}

DType onnx_dtype_of_code(Env *env, int64_t code)
{
    DType dtype;
    if (onnx_find_dtype(code, &dtype))
        return dtype;
    if (code > 0 && code < COUNT(lacking_types))
        fail_as(env, STATUS_UNSUPPORTED, "the element type %s", lacking_types[code]);
    if (code > 0) /* one that a later version of ONNX may have added */
        fail_as(env, STATUS_UNSUPPORTED, "the element type number %lld", (long long)code);
    fail(env, "ONNX has no element type %lld", (long long)code);
}

size_t onnx_tensor_bytes(Env *env, const TensorProto *tensor)
{
    static const int bits[COUNT(lacking_types)] = {
        [14] = 64, [15] = 128, [17] = 8, [18] = 8, [19] = 8, [20] = 8,
        [23] = 4,  [24] = 8,   [25] = 2, [26] = 2, [27] = 6, [28] = 6};
    int code = tensor->data_type;
    int64_t total =
        code > 0 && code < COUNT(bits) && bits[code] ? bits[code] : dtype_bits(onnx_dtype_of_code(env, code));
    for (size_t i = 0; i < tensor->n_dims; i++)
        total = checked_mul(env, total, MAX(tensor->dims[i], 0));
    return (size_t)(total / 8 + (total % 8 > 0));
}

bool onnx_is_default_domain(const char *domain)
{
    return !*domain || strcmp(domain, "ai.onnx") == 0;
}

const OpsetProto *onnx_find_opset(OpsetProto *const *opsets, size_t count, const char *domain)
{
    const OpsetProto *highest = NULL;
    for (size_t i = 0; i < count; i++) {
        bool matches = onnx_is_default_domain(domain) ? onnx_is_default_domain(opsets[i]->domain)
                                                      : strcmp(opsets[i]->domain, domain) == 0;
        if (matches && (!highest || opsets[i]->version > highest->version))
            highest = opsets[i];
    }
    return highest;
}

const AttributeProto *onnx_find_attribute(const NodeProto *node, const char *name)
{
    for (size_t i = 0; i < node->n_attribute; i++)
        if (strcmp(node->attribute[i]->name, name) == 0)
            return node->attribute[i];
    return NULL;
}
