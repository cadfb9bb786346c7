/* Turns the bounds of a slice, as they are written, into positions and lengths. */
#include "ir/slice.h"

#include "ir/lists.h"
#include "ir/node.h"
#include "ir/require.h"

/* Exporters write "to the end" as a bound near 2^63. No axis is as long as this. */
#define BEYOND_ANY_SIZE ((int64_t)1 << 62)

/* The bound as a position: a negative one counts from the end. It is not clamped yet. */
static Dim position_of(Graph *graph, Dim bound, Dim size)
{
    if (dim_is_constant(bound) && facts_prove(graph->facts, pred_at_least(bound, BEYOND_ANY_SIZE)))
        return size;
    if (dim_is_constant(bound) && facts_prove(graph->facts, pred_at_least(dim_neg(bound), BEYOND_ANY_SIZE)))
        return dim_const(graph, -1);
    Dim negative = dim_indicator(graph, dim_add_int(dim_neg(bound), -1));
    return dim_add(bound, dim_mul(negative, size));
}

/* One axis of a slice, with its bounds as they are written. */
typedef struct SliceBounds {
    Dim size, start, end;
    int64_t step;
} SliceBounds;

static SliceBounds bounds_of(const Node *node, int item)
{
    return (SliceBounds){dim_of(node->operands[0], attr_ints(node, "axes").items[item]),
                         attr_dims(node, "starts").items[item], attr_dims(node, "ends").items[item],
                         attr_ints(node, "steps").items[item]};
}

/* The positions from `low` up to `high` are covered. Each is clamped only on the side where it could add
 * elements; past the other side the length is 0 anyway. */
Dim slice_length(const Node *slice, int item)
{
    Graph *graph = slice->graph;
    SliceBounds bounds = bounds_of(slice, item);
    Facts *facts = graph->facts;
    bool backwards = bounds.step < 0;
    Dim zero = dim_const(graph, 0), low_bound = backwards ? bounds.end : bounds.start;
    Dim low = dim_add_int(position_of(graph, low_bound, bounds.size), backwards);
    Dim high = dim_add_int(position_of(graph, backwards ? bounds.start : bounds.end, bounds.size), backwards);
    high = facts_simplify(facts, dim_min(high, bounds.size));
    /* Both are high - max(low, 0). In the first, the size cancels: x[-k:] has min(k, size) elements. */
    Dim distance = facts_prove(facts, pred_lt(low_bound, zero))
                       ? dim_min(dim_sub(high, low), high)
                       : dim_sub(high, facts_simplify(facts, dim_max(low, zero)));
    Dim stride = dim_const(graph, backwards ? -bounds.step : bounds.step);
    return facts_simplify(facts, dim_max(dim_ceildiv(distance, stride), zero));
}

void slice_windows(const Node *slice, SliceWindow windows[MAX_RANK])
{
    Graph *graph = slice->graph;
    Value x = slice->operands[0];
    Dim zero = dim_const(graph, 0);
    for (int i = 0; i < rank_of(x); i++)
        windows[i] = (SliceWindow){zero, 1};
    Ints axes = attr_ints(slice, "axes");
    for (int i = 0; i < axes.count; i++) {
        SliceBounds bounds = bounds_of(slice, i);
        Dim start = position_of(graph, bounds.start, bounds.size);
        start = bounds.step > 0 ? dim_max(start, zero) : dim_min(start, dim_add_int(bounds.size, -1));
        if (!facts_prove(graph->facts, pred_at_least(dim_of(slice->results[0], axes.items[i]), 1)))
            start = bounds.step > 0 ? dim_min(start, bounds.size) : dim_max(start, zero);
        windows[axes.items[i]] = (SliceWindow){facts_simplify(graph->facts, start), bounds.step};
    }
}
