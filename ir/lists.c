/* Axes, shapes and lists. */
#include "ir/lists.h"

int normal_axis(Graph *graph, int64_t axis, int rank)
{
    if (axis < -rank || axis >= rank)
        fail(graph->env, "the axis %lld is out of range for rank %d", (long long)axis, rank);
    return (int)(axis < 0 ? axis + rank : axis);
}

Dim dim_of(Value x, int64_t axis)
{
    return x->type.dims[normal_axis(x->graph, axis, rank_of(x))];
}

Dims dims_between(Value x, int begin, int end)
{
    if (begin < 0 || begin > end || end > rank_of(x))
        fail(x->graph->env, "the axes from %d up to %d are out of range for rank %d", begin, end, rank_of(x));
    return (Dims){x->type.dims + begin, end - begin};
}

Dim element_count(Value x)
{
    return dim_product(x->graph->pool, shape_of(x));
}

Values values_copy(Arena *arena, Values values)
{
    return (Values){COPY_ARRAY(arena, Value, values.items, values.count), values.count};
}

Dims dims_join(Graph *graph, Dims a, Dims b)
{
    Dim *joined = NEW_ARRAY(builder_arena(graph), Dim, a.count + b.count);
    for (int i = 0; i < a.count + b.count; i++)
        joined[i] = i < a.count ? a.items[i] : b.items[i - a.count];
    return (Dims){joined, a.count + b.count};
}

Dims dims_replace(Graph *graph, Dims dims, int at, Dim dim)
{
    Dim *copy = COPY_ARRAY(builder_arena(graph), Dim, dims.items, dims.count);
    copy[normal_axis(graph, at, dims.count)] = dim;
    return (Dims){copy, dims.count};
}

Dims dims_from_ints(Graph *graph, Ints ints)
{
    return attr_convert(builder_arena(graph), graph->pool, &(Attr)A_INTS("", ints), ATTR_DIMS).dims;
}

Ints ints_range(Graph *graph, int begin, int end)
{
    int count = MAX(end - begin, 0);
    int64_t *items = NEW_ARRAY(builder_arena(graph), int64_t, count);
    for (int i = 0; i < count; i++)
        items[i] = begin + i;
    return (Ints){items, count};
}
