#include "frontend/common/appended.h"

#include "ir/build/body.h"

/* -1 unless the elements differ along one axis alone. */
static int only_varying_axis(const Appended *appended)
{
    int found = -1, count = 0;
    for (int axis = 0; axis < appended->rank; axis++) {
        found = appended->dims[axis] ? found : axis;
        count += !appended->dims[axis];
    }
    return count == 1 ? found : -1;
}

Appended appended_flatten(const Graph *graph, Arena *arena, Graph *body, const Sequence *part,
                          ValueList *tensors)
{
    if (sequence_is_empty_list(part))
        return (Appended){.is_nothing = true};
    Sequence seen = sequence_in(body, part), packed = sequence_packed(&seen);
    Value rows = packed.rows;
    Appended appended = {.rank = rank_of(rows) - 1};
    for (int axis = 0; axis < appended.rank; axis++) {
        Dim dim = facts_simplify(body->facts, dim_of(rows, axis + 1));
        appended.dims[axis] = !packed.sizes[axis] && graph_has_symbols_of(graph, dim) ? dim : NULL;
        appended.is_flat |= !appended.dims[axis];
    }
    PUSH(arena, tensors, appended.is_flat ? Flattened(rows) : rows);
    for (int axis = appended.rank - 1; axis >= 0; axis--) {
        if (appended.dims[axis])
            continue;
        PUSH(arena, tensors, sequence_sizes(&packed, axis));
        PUSH(arena, tensors, Expand(DimScalar(body, dim_of(rows, axis + 1)), DIMS(dim_of(rows, 0))));
    }
    int varying = only_varying_axis(&appended);
    appended.has_end_to_end = varying >= 0 && !seen.rows;
    if (appended.has_end_to_end)
        PUSH(arena, tensors, MoveAxis(Concat(seen.list, varying), varying, 0));
    return appended;
}

/* rows[e, i, j] = flat[start[e] + i * stride[e] + j], where element e has a stride of its own. Padding may
 * hold anything, so it only has to be read from within `flat`. */
static Sequence laid_out(Value flat, const Appended *appended, const Value **next)
{
    Graph *graph = flat->graph;
    Sequence sequence = {.graph = graph};
    int rank = appended->rank + 1;
    Value strides = Full(graph, I64, shape_of(**next), 1), positions = Number(graph, I64, 0);
    for (int axis = appended->rank - 1; axis >= 0; axis--) {
        Dim dim = appended->dims[axis];
        sequence.sizes[axis] = dim ? NULL : *(*next)++;
        dim = dim ? facts_simplify(graph->facts, dim_max(dim, dim_const(graph, 0)))
                  : SizeFrom(greatest_size(sequence.sizes[axis]));
        positions = Add(positions, Mul(Along(Iota(graph, dim), rank, axis + 1), Along(strides, rank, 0)));
        strides = Mul(strides, appended->dims[axis] ? DimScalar(graph, dim) : *(*next)++);
    }
    positions = Add(positions, Along(Sub(CumSum(strides, 0), strides), rank, 0));
    Value spare = Full(graph, dtype_of(flat), DIMS(dim_const(graph, 1)), 0);
    positions = Minimum(positions, DimScalar(graph, dim_of(flat, 0)));
    sequence.rows = Gather(Concat(VALUES(flat, spare), 0), positions, 0);
    sequence.end_to_end = appended->has_end_to_end ? *(*next)++ : NULL;
    return sequence;
}

Sequence appended_rebuild(Graph *graph, const Appended *appended, const Value **next)
{
    if (appended->is_nothing)
        return sequence_of(graph, NO_VALUES);
    Value joined = *(*next)++;
    return appended->is_flat ? laid_out(joined, appended, next) : (Sequence){.graph = graph, .rows = joined};
}
