/* Attributes and types in PIR JSON. An attribute is {"N": name, "AT": {"#": tag, "D": data}}.
 * The format's versions differ in the width of numbers, so any numeric tag is taken for any other. */
#include "frontend/paddle/mapping.h"

#include <string.h>

static const json_t *find_attr(const PaddleOp *op, const char *name)
{
    const json_t *attrs = json_object_get(op->json, "A");
    for (size_t i = 0; i < json_array_size(attrs); i++) {
        const char *key = json_string_value(json_object_get(json_array_get(attrs, i), "N"));
        if (key && strcmp(key, name) == 0)
            return json_object_get(json_array_get(attrs, i), "AT");
    }
    return NULL;
}

static _Noreturn void fail_kind(const PaddleOp *op, const char *name, const char *wanted)
{
    fail(op->graph->env, "the attribute '%s' must be %s", name, wanted);
}

static const json_t *untagged(const json_t *item)
{
    return json_is_object(item) ? json_object_get(item, "D") : item;
}

/* JSON has no infinity or NaN, so they come as text under "VD". A scalar attribute is [its type, its value].
 */
static Scalar number_of(const PaddleOp *op, const char *name, const json_t *item, DType dtype)
{
    const char *special = json_string_value(json_object_get(item, "VD"));
    const json_t *data = untagged(item);
    if (json_is_array(data) && json_array_size(data) == 2 && json_is_string(json_array_get(data, 0)))
        data = json_array_get(data, 1);
    if (json_is_integer(data) || json_is_boolean(data))
        return scalar_cast((Scalar){.i = json_is_true(data) ? 1 : json_integer_value(data)}, I64, dtype);
    if (special)
        return scalar_cast((Scalar){.f = parse_float(special, NULL)}, F64, dtype);
    if (!json_is_real(data))
        fail_kind(op, name, "a number");
    return scalar_cast((Scalar){.f = json_real_value(data)}, F64, dtype);
}

bool paddle_has_attr(const PaddleOp *op, const char *name)
{
    return find_attr(op, name) != NULL;
}

Scalar paddle_scalar(const PaddleOp *op, const char *name, DType dtype)
{
    return number_of(op, name, find_attr(op, name), dtype);
}

int64_t paddle_int(const PaddleOp *op, const char *name, int64_t fallback)
{
    return paddle_has_attr(op, name) ? paddle_scalar(op, name, I64).i : fallback;
}

double paddle_float(const PaddleOp *op, const char *name, double fallback)
{
    return paddle_has_attr(op, name) ? paddle_scalar(op, name, F64).f : fallback;
}

bool paddle_bool(const PaddleOp *op, const char *name, bool fallback)
{
    return paddle_int(op, name, fallback) != 0;
}

const char *paddle_string(const PaddleOp *op, const char *name, const char *fallback)
{
    const json_t *attr = find_attr(op, name);
    const char *string = attr ? json_string_value(untagged(attr)) : fallback;
    if (!string)
        fail_kind(op, name, "a string");
    return string;
}

bool paddle_string_is(const PaddleOp *op, const char *name, const char *wanted)
{
    return strcmp(paddle_string(op, name, ""), wanted) == 0;
}

bool paddle_channels_last(const PaddleOp *op)
{
    const char *layout =
        paddle_string(op, paddle_has_attr(op, "data_format") ? "data_format" : "data_layout", "");
    return strlen(layout) > 2 && layout[strlen(layout) - 1] == 'C';
}

/* The items of a list attribute as elements of `dtype`. One number counts as a list of one. */
static void *items_of(const PaddleOp *op, const char *name, DType dtype, int *count)
{
    const json_t *attr = find_attr(op, name), *list = untagged(attr);
    *count = json_is_array(list) ? (int)json_array_size(list) : attr != NULL;
    void *items = arena_alloc(op->arena, (size_t)*count, dtype_size(dtype));
    for (int i = 0; i < *count; i++)
        scalar_store(dtype, items, i,
                     number_of(op, name, json_is_array(list) ? json_array_get(list, i) : attr, dtype));
    return items;
}

Ints paddle_ints(const PaddleOp *op, const char *name)
{
    Ints ints;
    ints.items = items_of(op, name, I64, &ints.count);
    return ints;
}

Floats paddle_floats(const PaddleOp *op, const char *name)
{
    Floats floats;
    floats.items = items_of(op, name, F64, &floats.count);
    return floats;
}

Value paddle_constant(const PaddleOp *op, const char *name, DType dtype, Ints shape)
{
    Env *env = op->graph->env;
    if (shape.count > MAX_RANK)
        fail(env, "the rank %d passes the limit of %d", shape.count, MAX_RANK);
    int count;
    Tensor tensor = {.dtype = dtype, .rank = shape.count, .data = items_of(op, name, dtype, &count)};
    for (int i = 0; i < shape.count; i++)
        tensor.shape[i] = shape.items[i];
    tensor_checked_bytes(env, &tensor);
    if (tensor_count(&tensor) != count)
        fail(env, "the attribute '%s' has %d numbers, but its shape holds %lld", name, count,
             (long long)tensor_count(&tensor));
    return Constant(op->graph, &tensor);
}

/* The tags are "0.t_f32", "0.t_ui8" and so on. */
static DType dtype_of_tag(Env *env, const char *tag)
{
    const char *name = tag && strncmp(tag, "0.t_", 4) == 0 ? tag + 4 : NULL;
    DType dtype = U8;
    if (!name)
        fail(env, "a tensor has no element type");
    if (strcmp(name, "ui8") != 0 && !dtype_from_name(name, &dtype))
        fail_as(env, STATUS_UNSUPPORTED, "the element type %.40s", name);
    return dtype;
}

bool paddle_stored_type(Env *env, const json_t *result, Tensor *type)
{
    const json_t *stored = json_object_get(result, "TT"), *parts = json_object_get(stored, "D");
    const char *kind = json_string_value(json_object_get(stored, "#"));
    if (!kind || strcmp(kind, "0.t_dtensor") != 0)
        return false;
    const json_t *dims = json_array_get(parts, 1);
    if (json_array_size(dims) > MAX_RANK)
        fail(env, "the rank %zu passes the limit of %d", json_array_size(dims), MAX_RANK);
    *type = (Tensor){.rank = (int)json_array_size(dims)};
    type->dtype = dtype_of_tag(env, json_string_value(json_object_get(json_array_get(parts, 0), "#")));
    for (int i = 0; i < type->rank; i++) {
        if (!json_is_integer(json_array_get(dims, i)))
            fail(env, "a tensor has a size that is no integer");
        type->shape[i] = json_integer_value(json_array_get(dims, i));
    }
    return true;
}
