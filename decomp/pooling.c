/* Poolings over the spatial axes of x[N, C, ...]: by a sliding window, or into a given number of bins. */
#include "decomp/window.h"

#include <math.h>

static SlidingWindow pool_window(const Node *node)
{
    return window_over(node, dims_from_ints(node->graph, attr_ints(node, "window")),
                       spatial_dims(node->operands[0]));
}

/* ceil_mode becomes more padding at the end. Another stride - 1 elements round the number of positions up. A
 * window that would start in the padding is dropped, so the padding there stops at span - 1. */
static SlidingWindow with_ceil_mode(const Node *node, SlidingWindow window)
{
    if (!attr_bool(node, "ceil_mode") || window.padding != PADDING_EXPLICIT)
        return window;
    for (int i = 0; i < window.rank; i++) {
        Dim high = window.high.items[i];
        Dim reach = dim_min(dim_add(high, window.strides.items[i]), window_span(&window, i));
        window.high = dims_replace(node->graph, window.high, i, dim_add_int(dim_max(reach, high), -1));
    }
    return window;
}

static Value slide(const char *primitive, Value x, const SlidingWindow *window)
{
    return Op(primitive, VALUES(x),
              ATTRS(A_DIMS("window", window->taps), A_DIMS("strides", window->strides),
                    A_DIMS("dilations", window->dilations), A_DIMS("low", window->low),
                    A_DIMS("high", window->high)));
}

static Value max_pool(Node *node)
{
    SlidingWindow window = with_ceil_mode(node, pool_window(node));
    return slide("window_max", node->operands[0], &window);
}

/* The least position among the taps that hold the maximum. Padding has a position past all others. */
static Value max_pool_indices(Node *node)
{
    Graph *graph = node->graph;
    Value x = node->operands[0], none = DimScalar(graph, element_count(x));
    SlidingWindow window = with_ceil_mode(node, pool_window(node));
    Ints taps = patch_axes(graph, &window, FIRST_SPATIAL + 1);
    Value seen = window_patches(&window, x, Lowest(graph, dtype_of(x)));
    Value wins = Or(Equal(seen, Reduce(PRIM_REDUCE_MAX, seen, taps, true)), IsNan(seen));
    Value positions = window_patches(&window, Numbered(graph, shape_of(x)), none);
    return Reduce(PRIM_REDUCE_MIN, Where(wins, positions, none), taps, false);
}

/* How many elements each window averages. What ceil_mode adds never counts. */
static Value window_weights(const Node *node, Value x, const SlidingWindow *written, SlidingWindow window)
{
    Graph *graph = node->graph;
    Dim zero = dim_const(graph, 0);
    Dims shape = dims_join(graph, dims_filled(graph, FIRST_SPATIAL, 1), spatial_dims(x));
    bool all_count = true;
    for (int i = 0; i < window.rank; i++) {
        if (attr_bool(node, "count_padding")) {
            Dim high = dim_min(written->high.items[i], window.high.items[i]);
            Dim size = dim_add(dim_of(x, FIRST_SPATIAL + i), dim_add(window.low.items[i], high));
            shape = dims_replace(graph, shape, FIRST_SPATIAL + i, size);
            window.low = dims_replace(graph, window.low, i, zero);
            window.high = dims_replace(graph, window.high, i, dim_sub(window.high.items[i], high));
        }
        all_count = all_count && window.low.items[i] == zero && window.high.items[i] == zero;
    }
    if (all_count)
        return DimLike(x, dim_product(graph->pool, window.taps));
    return AtLeast(slide("window_sum", Full(graph, dtype_of(x), shape, 1), &window), 1);
}

static Value avg_pool(Node *node)
{
    Value x = float_operand(node);
    SlidingWindow written = pool_window(node), window = with_ceil_mode(node, written);
    Value sums = slide("window_sum", x, &window);
    return as_first_operand(node, Div(sums, window_weights(node, x, &written, window)));
}

static Value lp_pool(Node *node)
{
    Value x = float_operand(node);
    SlidingWindow window = with_ceil_mode(node, pool_window(node));
    double p = attr_float(node, "p");
    if (!(p > 0) || isinf(p))
        fail(node->graph->env, "p must be finite and above 0");
    return as_first_operand(node, Root(slide("window_sum", Pow(Abs(x), Like(x, p)), &window), p));
}

static Value reduce_bins(Value x, int axis, bool maximum)
{
    return Reduce(maximum ? PRIM_REDUCE_MAX : PRIM_MEAN, x, INTS(axis), false);
}

/* Bin i covers [floor(i * size / bins), ceil((i + 1) * size / bins)). */
static Value pool_into_bins(Value x, int axis, Dim bins, bool maximum)
{
    Graph *graph = x->graph;
    Dim size = dim_of(x, axis);
    require(graph, pred_and(pred_at_least(size, 1), pred_at_least(bins, 1)), "a bin must not be empty");
    if (facts_prove(graph->facts, pred_is(dim_mod(size, bins), 0)))
        return reduce_bins(SplitAxis(x, axis, bins), axis + 1, maximum);

    Value scaled = Mul(InsertAxis(Iota(graph, bins), 1), DimScalar(graph, size));
    Value start = Div(scaled, DimScalar(graph, bins));
    Value last = Div(Add(scaled, DimScalar(graph, dim_add_int(size, -1))), DimScalar(graph, bins));
    Value taps = Add(start, Iota(graph, dim_add_int(dim_ceildiv(size, bins), 1)));
    Value seen = Gather(x, Minimum(taps, last), axis);
    if (maximum)
        return reduce_bins(seen, axis + 1, true);
    Dims trailing = dims_filled(graph, rank_of(x) - axis - 1, 1);
    Value inside = Reshape(LessEqual(taps, last), dims_join(graph, shape_of(taps), trailing));
    Value counts = Along(Flattened(Plus(Sub(last, start), 1)), rank_of(x), axis);
    return Div(Sum(OrZero(inside, seen), INTS(axis + 1), false), Cast(counts, dtype_of(x)));
}

static Value adaptive_pool(const Node *node, Value x, bool maximum)
{
    Dims bins = per_axis_attr(node, "sizes", spatial_dims(x).count, 1);
    bool one_bin = true;
    for (int i = 0; i < bins.count; i++)
        one_bin &= dim_is(bins.items[i], 1);
    if (one_bin) {
        Ints axes = ints_range(node->graph, FIRST_SPATIAL, rank_of(x));
        for (int axis = FIRST_SPATIAL; axis < rank_of(x); axis++)
            require(node->graph, pred_at_least(dim_of(x, axis), 1), "a bin must not be empty");
        return Reduce(maximum ? PRIM_REDUCE_MAX : PRIM_MEAN, x, axes, true);
    }
    for (int i = 0; i < bins.count; i++)
        x = pool_into_bins(x, FIRST_SPATIAL + i, bins.items[i], maximum);
    return x;
}

static Value adaptive_avg_pool(Node *node)
{
    return as_first_operand(node, adaptive_pool(node, float_operand(node), false));
}

static Value adaptive_max_pool(Node *node)
{
    return adaptive_pool(node, node->operands[0], true);
}

static Value max_unpool(Node *node)
{
    Graph *graph = node->graph;
    Value x = node->operands[0], index = index_operand(node, 1, "index");
    require_shape(index, shape_of(x), "index");
    Dims sizes = per_axis_attr(node, "sizes", spatial_dims(x).count, 0);
    Value zeros = Full(graph, dtype_of(x), dims_join(graph, dims_between(x, 0, FIRST_SPATIAL), sizes), 0);
    return Reshape(ScatterNd(Flattened(zeros), InsertAxis(index, -1), x, "none"), shape_of(zeros));
}

#define POOL_SPECS REQUIRED("window", ATTR_INTS), WINDOW_SPECS, DEFAULT(A_BOOL("ceil_mode", false))

const OpDef pooling_ops[] = {
    {"max_pool", "x",
     .summary = "The maximum of each window of x[N, C, ...], moved and padded as in `convolution`. ceil_mode "
                "keeps a last "
                "window that is cut short, unless it would start in the padding.",
     .attrs = SPECS(POOL_SPECS), .decompose = max_pool},
    {"max_pool_indices", "x",
     .summary = "Where `max_pool` finds each maximum first, as a position in the flattened x.",
     .attrs = SPECS(POOL_SPECS), .decompose = max_pool_indices},
    {"avg_pool", "x",
     .summary = "The mean of each window of `max_pool`. With count_padding, padding counts as zeros.",
     .attrs = SPECS(POOL_SPECS, DEFAULT(A_BOOL("count_padding", false))), .decompose = avg_pool},
    {"lp_pool", "x", .summary = "The p-norm of each window of `max_pool`.",
     .attrs = SPECS(POOL_SPECS, DEFAULT(A_FLOAT("p", 2))), .decompose = lp_pool},
    {"adaptive_avg_pool", "x",
     .summary =
         "The means of `sizes` bins along each spatial axis, or of the whole image without them. Bin i of n "
         "covers [floor(i * size / n), ceil((i + 1) * size / n)).",
     .attrs = SPECS(OPTIONAL("sizes", ATTR_DIMS)), .decompose = adaptive_avg_pool},
    {"adaptive_max_pool", "x", .summary = "The maxima of the bins of `adaptive_avg_pool`.",
     .attrs = SPECS(OPTIONAL("sizes", ATTR_DIMS)), .decompose = adaptive_max_pool},
    {"max_unpool", "x, index",
     .summary = "Zeros of shape [N, C, sizes...], with x at the flat positions in index.",
     .attrs = SPECS(REQUIRED("sizes", ATTR_DIMS)), .decompose = max_unpool},
    {.name = NULL},
};
