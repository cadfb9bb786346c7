#include "frontend/paddle/program.h"

#include <string.h>

enum { NEWEST_VERSION = 4, NAME_IN_PARAMETER = 3 };

json_t *program_parse(Env *env, Cleanup *cleanup, const Blob *content)
{
    size_t mark = content->size >= 3 && memcmp(content->data, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
    json_error_t error;
    json_t *root =
        parse_json(env, cleanup, (const char *)content->data + mark, content->size - mark, 0, &error);
    if (!root) {
        env->site.line = MAX(error.line, 0);
        env->site.column = MAX(error.column, 1);
        if (json_error_code(&error) == json_error_stack_overflow)
            fail(env, "the nesting passes the limit of %d levels", JSON_PARSER_MAX_DEPTH);
        fail(env, "the Paddle program is not valid JSON: %s", error.text);
    }
    return root;
}

const json_t *program_block(const json_t *op, int region)
{
    const json_t *regions = json_object_get(op, "regions");
    return json_array_get(json_object_get(json_array_get(regions, (size_t)region), "blocks"), 0);
}

const char *program_argument_name(Arena *arena, const json_t *block, int index)
{
    const json_t *number =
        json_object_get(json_array_get(json_object_get(block, "args"), (size_t)index), "#");
    if (!json_is_integer(number))
        fail(arena->env, "a block lacks its argument number %d", index + 1);
    return arena_format(arena, "%lld", (long long)json_integer_value(number));
}

const json_t *program_ops(Env *env, const json_t *root)
{
    const json_t *header = json_object_get(root, "base_code");
    const json_t *ops = json_object_get(program_block(json_object_get(root, "program"), 0), "ops");
    const char *magic = json_string_value(json_object_get(header, "magic"));
    if (!magic || strcmp(magic, "pir") != 0 || !json_is_array(ops))
        fail(env,
             "this JSON is no Paddle program: it lacks \"base_code\" with the magic \"pir\", or the ops");
    long long version = json_integer_value(json_object_get(header, "version"));
    if (version > NEWEST_VERSION)
        fail_as(env, STATUS_UNSUPPORTED, "the Paddle program has format version %lld; dimc reads up to %d",
                version, NEWEST_VERSION);
    return ops;
}

/* Dialect 0 is "builtin", 1 is "pd_op" and 2 is "cf". The first two both have a `split` and a `slice`, so
 * only 1 is dropped. */
const char *program_op_name(Arena *arena, const json_t *op)
{
    const char *kind = json_string_value(json_object_get(op, "#"));
    if (!kind)
        fail(arena->env, "an op of the Paddle program has no name");
    if (strncmp(kind, "0.", 2) == 0)
        return arena_format(arena, "builtin.%s", kind + 2);
    if (strncmp(kind, "2.", 2) == 0)
        return arena_format(arena, "cf.%s", kind + 2);
    return strcmp(kind, "p") == 0 ? "parameter" : strncmp(kind, "1.", 2) == 0 ? kind + 2 : kind;
}

bool program_is_yield(Arena *arena, const json_t *op)
{
    return strcmp(program_op_name(arena, op), "cf.yield") == 0;
}

/* A parameter has one value in place of the list. */
const json_t *program_output(const json_t *op, int index)
{
    const json_t *outputs = json_object_get(op, "O");
    return json_is_object(outputs) && index == 0 ? outputs : json_array_get(outputs, (size_t)index);
}

const char *program_value_name(Arena *arena, const json_t *value)
{
    const json_t *number = json_object_get(value, "%");
    if (!json_is_integer(number))
        fail(arena->env, "a value has no number");
    return json_integer_value(number) ? arena_format(arena, "%lld", (long long)json_integer_value(number))
                                      : NULL;
}

const char *program_parameter_name(Env *env, const json_t *op)
{
    const char *name = json_string_value(json_array_get(json_object_get(op, "A"), NAME_IN_PARAMETER));
    if (!name)
        fail(env, "a parameter has no name");
    return name;
}

/* The first flag says "persistable". The state of a recurrent layer's dropout is not. */
bool program_is_saved(const json_t *parameter)
{
    const json_t *flag = json_array_get(json_object_get(parameter, "OA"), 0);
    return !json_is_integer(flag) || json_integer_value(flag) != 0;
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

bool program_stored_type(Env *env, const json_t *value, Tensor *type)
{
    const json_t *stored = json_object_get(value, "TT"), *parts = json_object_get(stored, "D");
    const char *kind = json_string_value(json_object_get(stored, "#"));
    if (!kind || strcmp(kind, "0.t_dtensor") != 0)
        return false;
    const json_t *dims = json_array_get(parts, 1);
    check_rank(env, json_array_size(dims));
    *type = (Tensor){.rank = (int)json_array_size(dims)};
    type->dtype = dtype_of_tag(env, json_string_value(json_object_get(json_array_get(parts, 0), "#")));
    for (int i = 0; i < type->rank; i++) {
        if (!json_is_integer(json_array_get(dims, i)))
            fail(env, "a tensor has a size that is no integer");
        type->shape[i] = json_integer_value(json_array_get(dims, i));
    }
    return true;
}
