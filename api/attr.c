#include "api/attr.h"

#include "ir/build/rewrite.h"
#include "ir/verify.h"

dimc_attr dimc_attr_int(const char *name, int64_t value)
{
    return (dimc_attr){name, DIMC_ATTR_INT, 0, {.integer = value}};
}

dimc_attr dimc_attr_dim(const char *name, dimc_dim value)
{
    return (dimc_attr){name, DIMC_ATTR_DIM, 0, {.dim = value}};
}

dimc_attr dimc_attr_float(const char *name, double value)
{
    return (dimc_attr){name, DIMC_ATTR_FLOAT, 0, {.real = value}};
}

dimc_attr dimc_attr_bool(const char *name, bool value)
{
    return (dimc_attr){name, DIMC_ATTR_BOOL, 0, {.flag = value}};
}

dimc_attr dimc_attr_string(const char *name, const char *value)
{
    return (dimc_attr){name, DIMC_ATTR_STRING, 0, {.string = value}};
}

dimc_attr dimc_attr_dtype(const char *name, dimc_dtype value)
{
    return (dimc_attr){name, DIMC_ATTR_DTYPE, 0, {.dtype = value}};
}

dimc_attr dimc_attr_ints(const char *name, const int64_t *values, size_t count)
{
    return (dimc_attr){name, DIMC_ATTR_INTS, count, {.integers = values}};
}

dimc_attr dimc_attr_dims(const char *name, const dimc_dim *values, size_t count)
{
    return (dimc_attr){name, DIMC_ATTR_DIMS, count, {.dims = values}};
}

dimc_attr dimc_attr_floats(const char *name, const double *values, size_t count)
{
    return (dimc_attr){name, DIMC_ATTR_FLOATS, count, {.reals = values}};
}

dimc_attr dimc_attr_function(const char *name, const dimc_graph *value)
{
    return (dimc_attr){name, DIMC_ATTR_FUNCTION, 0, {.function = value}};
}

/* The host may still change its graph, so this gives a copy, as from `graph_begin`. */
static const Graph *function_from_host(const Context *context, const Graph *function)
{
    need(context->env, function, "a function");
    if (function->context != context)
        fail_as(context->env, STATUS_USAGE, "a function belongs to another context");
    graph_verify(function);
    return graph_rewrite(function, &(Rewrite){0});
}

Attr attr_from_host(const Context *context, const dimc_attr *attr)
{
    Env *env = context->env;
    const char *name = attr->name;
    need(env, name, "the name of an attribute");
    switch (attr->kind) {
    case DIMC_ATTR_INT: return (Attr)A_INT(name, attr->as.integer);
    case DIMC_ATTR_DIM: return (Attr)A_DIM(name, need_dim(context, attr->as.dim));
    case DIMC_ATTR_FLOAT: return (Attr)A_FLOAT(name, attr->as.real);
    case DIMC_ATTR_BOOL: return (Attr)A_BOOL(name, attr->as.flag);
    case DIMC_ATTR_STRING:
        need(env, attr->as.string, "a string attribute");
        return (Attr)A_STRING(name, attr->as.string);
    case DIMC_ATTR_DTYPE: return (Attr)A_DTYPE(name, need_dtype(env, attr->as.dtype));
    case DIMC_ATTR_INTS: {
        Ints ints = {attr->as.integers, need_list(env, attr->as.integers, attr->count, "integers")};
        return (Attr)A_INTS(name, ints);
    }
    case DIMC_ATTR_DIMS: return (Attr)A_DIMS(name, need_dims(context, attr->as.dims, attr->count));
    case DIMC_ATTR_FLOATS: {
        Floats floats = {attr->as.reals, need_list(env, attr->as.reals, attr->count, "floats")};
        return (Attr)A_FLOATS(name, floats);
    }
    case DIMC_ATTR_FUNCTION: return (Attr)A_FUNCTION(name, function_from_host(context, attr->as.function));
    }
    fail_as(env, STATUS_USAGE, "the attribute '%s' is of no known kind", name);
}

dimc_attr attr_to_host(const Attr *attr)
{
    const char *name = attr->name;
    switch (attr->kind) {
    case ATTR_INT: return dimc_attr_int(name, attr->integer);
    case ATTR_DIM: return dimc_attr_dim(name, attr->dim);
    case ATTR_FLOAT: return dimc_attr_float(name, attr->real);
    case ATTR_BOOL: return dimc_attr_bool(name, attr->flag);
    case ATTR_STRING: return dimc_attr_string(name, attr->string);
    case ATTR_DTYPE: return dimc_attr_dtype(name, (dimc_dtype)attr->dtype);
    case ATTR_INTS: return dimc_attr_ints(name, attr->ints.items, (size_t)attr->ints.count);
    case ATTR_DIMS: return dimc_attr_dims(name, attr->dims.items, (size_t)attr->dims.count);
    case ATTR_FUNCTION: return dimc_attr_function(name, attr->function);
    default: return dimc_attr_floats(name, attr->floats.items, (size_t)attr->floats.count);
    }
}
