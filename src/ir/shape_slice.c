/* The shape and the geometry of a slice, with NumPy's clamping. */
#include "ir/geometry.h"
#include "ir/shape_rules.h"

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

typedef struct Span {
    Dim start, length;
} Span;

/* Each bound is clamped only on the side where it could add elements; past the other side the length is 0
 * anyway. */
static Span span_of(const Node *node, int item)
{
    Graph *graph = node->graph;
    Dim size = dim_of(node->operands[0], attr_ints(node, "axes").items[item]), zero = dim_const(graph, 0);
    Dim start = position_of(graph, attr_dims(node, "starts").items[item], size);
    Dim end = position_of(graph, attr_dims(node, "ends").items[item], size);
    int64_t step = attr_ints(node, "steps").items[item];
    start =
        facts_simplify(graph->facts, step > 0 ? dim_max(start, zero) : dim_min(start, dim_add_int(size, -1)));
    end = facts_simplify(graph->facts, step > 0 ? dim_min(end, size) : dim_max(end, dim_const(graph, -1)));
    Dim distance = step > 0 ? dim_sub(end, start) : dim_sub(start, end);
    Dim length = dim_max(dim_ceildiv(distance, dim_const(graph, step > 0 ? step : -step)), zero);
    return (Span){start, facts_simplify(graph->facts, length)};
}

static void normalise(Node *node)
{
    Graph *graph = node->graph;
    Ints listed = attr_ints(node, "axes"), given_steps = attr_ints(node, "steps");
    int count = listed.count, rank = rank_of(node->operands[0]);
    if (attr_dims(node, "starts").count != count || attr_dims(node, "ends").count != count ||
        (attr_given(node, "steps") && given_steps.count != count))
        fail(graph->env, "'axes', 'starts', 'ends' and 'steps' must have one length");
    int64_t axes[MAX_RANK], steps[MAX_RANK];
    uint32_t seen = 0;
    bool all_one = true;
    for (int i = 0; i < count; i++) {
        int axis = normal_axis(graph, listed.items[i], rank);
        if (seen >> axis & 1)
            fail(graph->env, "'axes' lists the axis %d twice", axis);
        seen |= 1U << axis;
        axes[i] = axis;
        /* A longer step takes one element at most, as this one does, and could overflow a stride. */
        steps[i] =
            given_steps.count ? MAX(MIN(given_steps.items[i], MAX_TENSOR_BYTES), -MAX_TENSOR_BYTES) : 1;
        if (steps[i] == 0)
            fail(graph->env, "the step of a slice cannot be 0");
        all_one &= steps[i] == 1;
    }
    node_set_attr(node, (Attr)A_INTS("axes", ((Ints){axes, count})));
    node_set_attr(node, (Attr)A_INTS("steps", ((Ints){steps, count})));
    node->attrs[op_attr_index(graph->env, node->op, "steps")].given = !all_one;
}

void infer_slice(Node *node)
{
    normalise(node);
    Value x = node->operands[0];
    Dim *dims = COPY_ARRAY(builder_arena(node->graph), Dim, x->type.dims, rank_of(x));
    Ints axes = attr_ints(node, "axes");
    for (int i = 0; i < axes.count; i++)
        dims[axes.items[i]] = span_of(node, i).length;
    node_add_result(node, (Type){dtype_of(x), rank_of(x), dims});
}

void slice_windows(const Node *slice, SliceWindow windows[MAX_RANK])
{
    Graph *graph = slice->graph;
    Value x = slice->operands[0];
    Dim zero = dim_const(graph, 0);
    for (int i = 0; i < rank_of(x); i++)
        windows[i] = (SliceWindow){zero, 1};
    Ints axes = attr_ints(slice, "axes"), steps = attr_ints(slice, "steps");
    for (int i = 0; i < axes.count; i++) {
        Span span = span_of(slice, i);
        Dim start = span.start;
        if (!facts_prove(graph->facts, pred_at_least(span.length, 1)))
            start = steps.items[i] > 0 ? dim_min(start, dim_of(x, axes.items[i])) : dim_max(start, zero);
        windows[axes.items[i]] = (SliceWindow){facts_simplify(graph->facts, start), steps.items[i]};
    }
}
