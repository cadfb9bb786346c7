#include "frontend/paddle/attributes.h"

#include "base/float_text.h"
#include "frontend/common/words.h"
#include "frontend/paddle/mapping.h"
#include "frontend/paddle/program.h"

#include <string.h>

static const json_t *find_attr(const PaddleNode *node, const char *name)
{
    const json_t *attrs = json_object_get(node->json, "A");
    for (size_t i = 0; i < json_array_size(attrs); i++) {
        const char *key = json_string_value(json_object_get(json_array_get(attrs, i), "N"));
        if (key && strcmp(key, name) == 0)
            return json_object_get(json_array_get(attrs, i), "AT");
    }
    return NULL;
}

/* Any op may have these. They tell where it came from, where it runs and how it is trained; the element type
 * is also in the types of its outputs. */
static const char COMMON_ATTRIBUTES[] =
    "chunk_id dtype execution_stream is_distributed is_parameter mkldnn_data_type name need_clip "
    "onednn_data_type "
    "op_callstack op_device op_dist_attr op_namescope op_role op_role_var origin_id persistable place "
    "scheduling_priority stop_gradient struct_name sym_shape_str trainable use_cudnn use_mkldnn use_onednn";

void paddle_check_attributes(const PaddleNode *node)
{
    const json_t *attrs = json_object_get(node->json, "A");
    for (size_t i = 0; i < json_array_size(attrs); i++) {
        const char *name = json_string_value(json_object_get(json_array_get(attrs, i), "N"));
        if (name && !has_word(node->op->attributes, name) && !has_word(COMMON_ATTRIBUTES, name))
            fail_unsupported(node->env, "with the attribute '%.100s'", name);
    }
}

static _Noreturn void fail_kind(const PaddleNode *node, const char *name, const char *wanted)
{
    fail(node->env, "the attribute '%s' must be %s", name, wanted);
}

static const json_t *untagged(const json_t *item)
{
    return json_is_object(item) ? json_object_get(item, "D") : item;
}

/* JSON has no infinity or NaN, so those are text under "VD". A scalar attribute is [type, value]. */
static Scalar number_of(const PaddleNode *node, const char *name, const json_t *item, DType dtype)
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
        fail_kind(node, name, "a number");
    return scalar_cast((Scalar){.f = json_real_value(data)}, F64, dtype);
}

bool paddle_has(const PaddleNode *node, const char *name)
{
    return find_attr(node, name) != NULL;
}

Scalar paddle_scalar(const PaddleNode *node, const char *name, DType dtype)
{
    return number_of(node, name, find_attr(node, name), dtype);
}

int64_t paddle_int(const PaddleNode *node, const char *name, int64_t fallback)
{
    return paddle_has(node, name) ? paddle_scalar(node, name, I64).i : fallback;
}

double paddle_float(const PaddleNode *node, const char *name, double fallback)
{
    return paddle_has(node, name) ? paddle_scalar(node, name, F64).f : fallback;
}

bool paddle_bool(const PaddleNode *node, const char *name, bool fallback)
{
    return paddle_int(node, name, fallback) != 0;
}

const char *paddle_string(const PaddleNode *node, const char *name, const char *fallback)
{
    const json_t *attr = find_attr(node, name);
    const char *string = attr ? json_string_value(untagged(attr)) : fallback;
    if (!string)
        fail_kind(node, name, "a string");
    return string;
}

bool paddle_string_is(const PaddleNode *node, const char *name, const char *wanted)
{
    return strcmp(paddle_string(node, name, ""), wanted) == 0;
}

bool paddle_channels_last(const PaddleNode *node)
{
    const char *layout =
        paddle_string(node, paddle_has(node, "data_format") ? "data_format" : "data_layout", "");
    return strlen(layout) > 2 && layout[strlen(layout) - 1] == 'C';
}

/* The items of a list attribute as elements of `dtype`. One number counts as a list of one. */
static void *items_of(const PaddleNode *node, const char *name, DType dtype, int *count)
{
    const json_t *attr = find_attr(node, name), *list = untagged(attr);
    *count = json_is_array(list) ? (int)json_array_size(list) : attr != NULL;
    void *items = arena_alloc(node->arena, (size_t)*count, dtype_size(dtype));
    for (int i = 0; i < *count; i++)
        scalar_store(dtype, items, i,
                     number_of(node, name, json_is_array(list) ? json_array_get(list, i) : attr, dtype));
    return items;
}

Ints paddle_ints(const PaddleNode *node, const char *name)
{
    Ints ints;
    ints.items = items_of(node, name, I64, &ints.count);
    return ints;
}

Floats paddle_floats(const PaddleNode *node, const char *name)
{
    Floats floats;
    floats.items = items_of(node, name, F64, &floats.count);
    return floats;
}

Value paddle_constant(const PaddleNode *node, const char *name, DType dtype, Ints shape)
{
    Env *env = node->env;
    check_rank(env, shape.count);
    int count;
    Tensor tensor = {.dtype = dtype, .rank = shape.count, .data = items_of(node, name, dtype, &count)};
    for (int i = 0; i < shape.count; i++)
        tensor.shape[i] = shape.items[i];
    tensor_checked_bytes(env, &tensor);
    if (tensor_count(&tensor) != count)
        fail(env, "the attribute '%s' has %d numbers, but its shape holds %lld", name, count,
             (long long)tensor_count(&tensor));
    return Constant(node->graph, &tensor);
}
