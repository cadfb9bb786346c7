#include "frontend/common/pieces.h"

Value Stack(Values parts, int64_t axis)
{
    Graph *graph = parts.items[0]->graph;
    int at = normal_axis(graph, axis, rank_of(parts.items[0]) + 1);
    Value *slices = NEW_ARRAY(builder_arena(graph), Value, parts.count);
    for (int i = 0; i < parts.count; i++)
        slices[i] = InsertAxis(parts.items[i], at);
    return Concat((Values){slices, parts.count}, at);
}

Value *SplitInto(Value x, int axis, Dims sizes)
{
    Graph *graph = x->graph;
    Dim *bounds = NEW_ARRAY(builder_arena(graph), Dim, sizes.count + 1);
    bounds[0] = dim_const(graph, 0);
    for (int i = 0; i < sizes.count; i++) {
        require(graph, pred_at_least(sizes.items[i], 0), "the size of a part cannot be negative");
        bounds[i + 1] = dim_add(bounds[i], sizes.items[i]);
    }
    require_equal(graph, bounds[sizes.count], dim_of(x, axis),
                  "the parts of a split must add up to the whole");
    Value *parts = NEW_ARRAY(builder_arena(graph), Value, sizes.count);
    for (int i = 0; i < sizes.count; i++)
        parts[i] = Slice(x, axis, bounds[i], bounds[i + 1], 1);
    return parts;
}

/* [size] becomes [times, size] or [size, times], which is then merged. */
Value RepeatAxis(Value x, int axis, Dim times, bool interleaved)
{
    Dims merged = dims_replace(x->graph, shape_of(x), axis, dim_mul(times, dim_of(x, axis)));
    int copies = axis + interleaved;
    x = InsertAxis(x, copies);
    return Reshape(Expand(x, dims_replace(x->graph, shape_of(x), copies, times)), merged);
}

/* One expand serves all axes, so that x is copied once. Past the limit on ranks, an axis goes on its own. */
Value Tiled(Value x, Dims times)
{
    Dim single[MAX_RANK], copies[MAX_RANK], merged[MAX_RANK];
    int count = 0;
    for (int axis = 0; axis < rank_of(x); axis++) {
        int listed = axis - (rank_of(x) - times.count);
        bool repeats = listed >= 0 && !dim_is(times.items[listed], 1);
        merged[axis] = repeats ? dim_mul(times.items[listed], dim_of(x, axis)) : dim_of(x, axis);
        if (repeats && count + rank_of(x) - axis >= MAX_RANK) {
            x = RepeatAxis(x, axis, times.items[listed], false);
        } else if (repeats) {
            single[count] = dim_const(x->graph, 1);
            copies[count++] = times.items[listed];
        }
        single[count] = copies[count] = dim_of(x, axis);
        count++;
    }
    return Reshape(Expand(Reshape(x, (Dims){single, count}), (Dims){copies, count}),
                   (Dims){merged, rank_of(x)});
}
