#include "export/lower_windows.h"

#include "export/writer.h"
#include "ir/build/idioms.h"

/* `gap` copies of `fill` between the elements along an axis. */
static Value spread(Value x, Value fill, int axis, int64_t gap)
{
    if (!gap)
        return x;
    Graph *graph = x->graph;
    Value apart = InsertAxis(x, axis + 1);
    Dim zero = dim_const(graph, 0), length = dim_mul_int(dim_of(x, axis), gap + 1);
    apart = PadAxis(apart, fill, axis + 1, zero, dim_const(graph, gap));
    apart = Reshape(apart, dims_replace(graph, shape_of(x), axis, length));
    return Slice(apart, axis, zero, dim_max(dim_add_int(length, -gap), zero), 1);
}

/* Pads the last axes of x. What a negative amount cuts is sliced off afterwards. */
static Value padded(Value x, Value fill, Dims low, Dims high)
{
    Facts *facts = x->graph->facts;
    int rank = rank_of(x), first = rank - low.count;
    Dim zero = dim_const(x->graph, 0), before[MAX_RANK], after[MAX_RANK];
    bool grows = false;
    for (int axis = 0; axis < rank; axis++) {
        before[axis] = axis < first ? zero : facts_simplify(facts, dim_max(low.items[axis - first], zero));
        after[axis] = axis < first ? zero : facts_simplify(facts, dim_max(high.items[axis - first], zero));
        grows |= before[axis] != zero || after[axis] != zero;
    }
    Value y = grows ? Pad(x, fill, (Dims){before, rank}, (Dims){after, rank}) : x;
    for (int axis = first; axis < rank; axis++) {
        Dim start = dim_sub(before[axis], low.items[axis - first]),
            cut = dim_sub(after[axis], high.items[axis - first]);
        if (!facts_equal(facts, start, zero) || !facts_equal(facts, cut, zero))
            y = Slice(y, axis, start, dim_sub(dim_of(y, axis), cut), 1);
    }
    return y;
}

Value lower_pad(const Node *old, Value x, Value fill)
{
    Ints interior = attr_ints(old, "interior");
    fill = Reshape(fill, NO_DIMS);
    for (int axis = 0; axis < interior.count; axis++)
        x = spread(x, fill, axis, interior.items[axis]);
    return padded(x, fill, attr_dims(old, "low"), attr_dims(old, "high"));
}

/* Whether the pads can be attributes: constants from 0 up, and for a pool below the size of its window. */
static bool has_plain_pads(const Node *old, Ints window)
{
    Dims low = attr_dims(old, "low"), high = attr_dims(old, "high");
    for (int i = 0; i < low.count; i++) {
        int64_t before, after;
        if (!dim_as_int(low.items[i], &before) || !dim_as_int(high.items[i], &after) ||
            MIN(before, after) < 0 || (window.count && MAX(before, after) >= window.items[i]))
            return false;
    }
    return true;
}

/* Runtimes have convolutions and pools only for the narrower floats, and up to three spatial axes. */
static bool runtimes_have_windows(Value x)
{
    return dtype_widened(dtype_of(x)) == F32 && rank_of(x) <= 5;
}

/* Replaces a spatial axis of the padded x by two: the window's position, and the place within it. */
static Value windows_along(const Node *old, Value x, int axis, int spatial, Dim window)
{
    Graph *graph = x->graph;
    Value starts = Iota(graph, dim_of(old->results[0], 2 + spatial)), offsets = Iota(graph, window);
    starts = Mul(starts, DimScalar(graph, dim_const(graph, attr_ints(old, "strides").items[spatial])));
    offsets = Mul(offsets, DimScalar(graph, dim_const(graph, attr_ints(old, "dilations").items[spatial])));
    return Gather(x, Add(InsertAxis(starts, 1), offsets), axis);
}

/* Each window's elements join the channels, one spatial axis after another. Then it is a matrix product. */
static Value conv_as_matmul(const Node *old, Value x, Value w)
{
    Graph *graph = x->graph;
    for (int axis = 2; axis < rank_of(w); axis++) {
        Value windows = MoveAxis(windows_along(old, x, axis, axis - 2, dim_of(w, axis)), axis + 1, 2);
        x = MergeAxes(windows, 1, 3);
    }
    Dim groups = dim_const(graph, attr_int(old, "groups"));
    Dim depth = dim_product(graph->pool, dims_between(w, 1, rank_of(w)));
    Dim positions = dim_product(graph->pool, dims_between(x, 2, rank_of(x)));
    Value filters = Reshape(w, DIMS(groups, dim_floordiv(dim_of(w, 0), groups), depth));
    return Reshape(MatMul(filters, Reshape(x, DIMS(dim_of(x, 0), groups, depth, positions))),
                   shape_of(old->results[0]));
}

static Value without_pads(const Node *old, Values operands, Attr own)
{
    return build_op(operands.items[0]->graph, old->op, operands,
                    ATTRS(own, *node_attr(old, "strides"), *node_attr(old, "dilations")))
        .items[0];
}

Value lower_conv(const Node *old, Value x, Value w)
{
    Ints input_dilations = attr_ints(old, "input_dilations");
    if (runtimes_have_windows(x) && all_ones(input_dilations) && has_plain_pads(old, NO_INTS))
        return NULL;
    for (int i = 0; i < input_dilations.count; i++)
        x = spread(x, Like(x, 0), 2 + i, input_dilations.items[i] - 1);
    x = padded(x, Like(x, 0), attr_dims(old, "low"), attr_dims(old, "high"));
    return runtimes_have_windows(x) ? without_pads(old, VALUES(x, w), *node_attr(old, "groups"))
                                    : conv_as_matmul(old, x, w);
}

Value lower_window(const Node *old, Value x)
{
    bool sums = old->op->primitive == PRIM_WINDOW_SUM;
    bool is_pool = runtimes_have_windows(x) && (!sums || all_ones(attr_ints(old, "dilations")));
    Ints window = attr_ints(old, "window");
    if (is_pool && has_plain_pads(old, window))
        return NULL;
    Value fill = sums ? Like(x, 0) : Lowest(x->graph, dtype_of(x));
    x = padded(x, fill, attr_dims(old, "low"), attr_dims(old, "high"));
    if (is_pool)
        return without_pads(old, VALUES(x), *node_attr(old, "window"));
    for (int i = 0; i < window.count; i++) {
        Value windows = windows_along(old, x, 2 + i, i, dim_const(x->graph, window.items[i]));
        x = Reduce(sums ? PRIM_SUM : PRIM_REDUCE_MAX, windows, INTS(3 + i), false);
    }
    return x;
}
