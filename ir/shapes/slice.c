/* The shape and the geometry of a slice, with NumPy's clamping. */
#include "ir/slice.h"
#include "ir/shapes/primitives.h"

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
typedef struct Span {
    Dim size, start, end;
    int64_t step;
} Span;

static Span span_of(const Node *node, int item)
{
    return (Span){dim_of(node->operands[0], attr_ints(node, "axes").items[item]),
                  attr_dims(node, "starts").items[item], attr_dims(node, "ends").items[item],
                  attr_ints(node, "steps").items[item]};
}

/* The positions from `low` up to `high` are covered. Each is clamped only on the side where it could add
 * elements; past the other side the length is 0 anyway. */
static Dim span_length(Graph *graph, Span span)
{
    Facts *facts = graph->facts;
    bool backwards = span.step < 0;
    Dim zero = dim_const(graph, 0), low_bound = backwards ? span.end : span.start;
    Dim low = dim_add_int(position_of(graph, low_bound, span.size), backwards);
    Dim high = dim_add_int(position_of(graph, backwards ? span.start : span.end, span.size), backwards);
    high = facts_simplify(facts, dim_min(high, span.size));
    /* Both are high - max(low, 0). In the first, the size cancels: x[-k:] has min(k, size) elements. */
    Dim distance = facts_prove(facts, pred_lt(low_bound, zero))
                       ? dim_min(dim_sub(high, low), high)
                       : dim_sub(high, facts_simplify(facts, dim_max(low, zero)));
    Dim stride = dim_const(graph, backwards ? -span.step : span.step);
    return facts_simplify(facts, dim_max(dim_ceildiv(distance, stride), zero));
}

static void normalise(Node *node)
{
    Graph *graph = node->graph;
    Ints given_steps = attr_ints(node, "steps");
    int count = attr_ints(node, "axes").count;
    if (attr_dims(node, "starts").count != count || attr_dims(node, "ends").count != count ||
        (attr_given(node, "steps") && given_steps.count != count))
        fail(graph->env, "'axes', 'starts', 'ends' and 'steps' must have one length");
    set_distinct_axes(node, "axes");
    int64_t steps[MAX_RANK];
    bool all_one = true;
    for (int i = 0; i < count; i++) {
        /* A longer step takes one element at most, as this one does, and could overflow a stride. */
        steps[i] =
            given_steps.count ? MAX(MIN(given_steps.items[i], MAX_TENSOR_BYTES), -MAX_TENSOR_BYTES) : 1;
        if (steps[i] == 0)
            fail(graph->env, "the step of a slice cannot be 0");
        all_one &= steps[i] == 1;
    }
    set_list(node, (Attr)A_INTS("steps", ((Ints){steps, count})), all_one);
}

void infer_slice(Node *node)
{
    normalise(node);
    Value x = node->operands[0];
    Dim *dims = COPY_ARRAY(builder_arena(node->graph), Dim, x->type.dims, rank_of(x));
    Ints axes = attr_ints(node, "axes");
    for (int i = 0; i < axes.count; i++)
        dims[axes.items[i]] = span_length(node->graph, span_of(node, i));
    node_add_result(node, (Type){dtype_of(x), rank_of(x), dims});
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
        Span span = span_of(slice, i);
        Dim start = position_of(graph, span.start, span.size);
        start = span.step > 0 ? dim_max(start, zero) : dim_min(start, dim_add_int(span.size, -1));
        if (!facts_prove(graph->facts, pred_at_least(dim_of(slice->results[0], axes.items[i]), 1)))
            start = span.step > 0 ? dim_min(start, span.size) : dim_max(start, zero);
        windows[axes.items[i]] = (SliceWindow){facts_simplify(graph->facts, start), span.step};
    }
}
