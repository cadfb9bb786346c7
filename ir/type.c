/* Comparing, printing and checking types. */
#include "ir/type.h"

#include "ir/attr.h"

bool type_same(Type a, Type b)
{
    if (a.dtype != b.dtype || a.rank != b.rank)
        return false;
    for (int i = 0; i < a.rank; i++)
        if (a.dims[i] != b.dims[i])
            return false;
    return true;
}

void type_print(Text *text, Type type)
{
    text_add(text, dtype_name(type.dtype));
    attr_print(text, &(Attr)A_DIMS(NULL, ((Dims){type.dims, type.rank})));
}

const char *type_string(Arena *arena, Type type)
{
    Text text = {.arena = arena};
    type_print(&text, type);
    return text_string(&text);
}

bool type_is_static(Type type, Tensor *shape)
{
    shape->dtype = type.dtype;
    shape->rank = type.rank;
    for (int i = 0; i < type.rank; i++)
        if (!dim_as_int(type.dims[i], &shape->shape[i]))
            return false;
    return true;
}

int64_t type_static_count(Type type)
{
    Tensor shape;
    return type_is_static(type, &shape) ? tensor_count(&shape) : -1;
}

void type_check(Env *env, Type type)
{
    check_rank(env, type.rank);
    Tensor smallest;
    smallest.dtype = type.dtype;
    smallest.rank = type.rank;
    for (int i = 0; i < type.rank; i++) {
        if (dim_as_int(type.dims[i], &smallest.shape[i]))
            continue;
        if (dim_is_constant(type.dims[i]))
            fail(env, "the size on axis %d passes the limit of 64 bits", i);
        smallest.shape[i] = 0;
    }
    tensor_checked_bytes(env, &smallest);
}
