#include "export/lower.h"

#include "export/decompose.h"
#include "export/lower_pointwise.h"
#include "export/lower_windows.h"
#include "ir/build/idioms.h"
#include "ir/build/rewrite.h"

/* ONNX leaves the mean of nothing undefined. */
static Value lower_mean(const Node *old, Value x)
{
    Ints axes = attr_ints(old, "axes");
    Dim count = dim_const(x->graph, 1);
    for (int i = 0; i < axes.count; i++)
        count = dim_mul(count, dim_of(x, axes.items[i]));
    bool floats = dtype_is_float(dtype_of(x));
    if (floats && facts_prove(x->graph->facts, pred_at_least(count, 1)))
        return NULL;
    Value sum = Sum(floats ? Widened(x) : Cast(x, I64), axes, attr_bool(old, "keepdim"));
    return Cast(Div(sum, DimLike(sum, dim_max(count, dim_like(count, 1)))), dtype_of(x));
}

/* Runtimes disagree on the maximum of no integers, so an axis that may be empty gets a neutral element. */
static Value lower_extremum(const Node *old, Value x)
{
    Graph *graph = x->graph;
    Ints axes = attr_ints(old, "axes");
    DType dtype = dtype_of(x);
    Scalar neutral = old->op->primitive == PRIM_REDUCE_MAX ? scalar_lowest(dtype) : scalar_highest(dtype);
    for (int i = 0; i < axes.count && !dtype_is_float(dtype); i++)
        if (!facts_prove(graph->facts, pred_at_least(dim_of(x, axes.items[i]), 1)))
            x = PadAxis(x, ConstantFilled(graph, type_with(dtype, NO_DIMS), neutral), (int)axes.items[i],
                        dim_const(graph, 0), dim_const(graph, 1));
    return Reduce(old->op->primitive, x, axes, attr_bool(old, "keepdim"));
}

/* ONNX Runtime refuses some products of an empty matrix and a vector. */
static Value lower_matmul(const Node *old, Value a, Value b)
{
    if (rank_of(a) > 1 && rank_of(b) > 1)
        return NULL;
    a = rank_of(a) > 1 ? a : InsertAxis(a, 0);
    return Reshape(MatMul(a, rank_of(b) > 1 ? b : InsertAxis(b, 1)), shape_of(old->results[0]));
}

/* Each round doubles the number of elements that are in each product. */
static Value lower_cumprod(Value x, int axis)
{
    Dim size = dim_of(x, axis), zero = dim_like(size, 0);
    for (int64_t reach = 1;
         reach < MAX_TENSOR_BYTES && !facts_prove(x->graph->facts, pred_le(size, dim_like(size, reach)));
         reach *= 2) {
        Dim shift = dim_min(dim_like(size, reach), size);
        Value later = PadAxis(x, Like(x, 1), axis, shift, zero);
        x = Mul(x, Slice(later, axis, zero, size, 1));
    }
    return x;
}

/* Indexing. ONNX wants at least one coordinate, so an index without any gets a 0 for a new axis of size 1. */

static Value one_zero_coordinate(Value index)
{
    Graph *graph = index->graph;
    return Full(graph, I64, dims_replace(graph, shape_of(index), rank_of(index) - 1, dim_const(graph, 1)), 0);
}

static Value lower_indexing(const Node *old, const Value *in)
{
    if (!dim_is(dim_of(in[1], -1), 0))
        return NULL;
    Value index = one_zero_coordinate(in[1]);
    if (old->op->primitive == PRIM_SCATTER_ND)
        return RemoveAxis(ScatterNd(InsertAxis(in[0], 0), index, in[2], attr_string(old, "reduction")), 0);
    int batch_dims = (int)attr_int(old, "batch_dims");
    return GatherNd(InsertAxis(in[0], batch_dims), index, batch_dims);
}

static Value lower_scalar_nonzero(Value x)
{
    return Slice(NonZero(InsertAxis(x, 0)), 0, dim_const(x->graph, 0), dim_const(x->graph, 0), 1);
}

/* NULL for a node that can be written as it is. */
static Value lowered(const Node *old, const Value *in)
{
    Primitive primitive = old->op->primitive;
    DType dtype = dtype_of(old->results[0]);
    if (primitive_is_pointwise(primitive))
        return lower_pointwise(old, in);
    if (primitive_is_reduction(primitive) && !attr_ints(old, "axes").count)
        return in[0];
    switch (primitive) {
    case PRIM_MEAN: return lower_mean(old, in[0]);
    case PRIM_REDUCE_MAX:
    case PRIM_REDUCE_MIN: return lower_extremum(old, in[0]);
    case PRIM_MATMUL: return lower_matmul(old, in[0], in[1]);
    case PRIM_CUMPROD: return Cast(lower_cumprod(Widened(in[0]), (int)attr_int(old, "axis")), dtype);
    case PRIM_SLICE: return attr_ints(old, "axes").count ? NULL : in[0];
    case PRIM_PAD: return lower_pad(old, in[0], in[1]);
    case PRIM_GATHER_ND:
    case PRIM_SCATTER_ND: return lower_indexing(old, in);
    case PRIM_CONV: return lower_conv(old, in[0], in[1]);
    case PRIM_WINDOW_MAX:
    case PRIM_WINDOW_SUM: return lower_window(old, in[0]);
    case PRIM_NONZERO: return rank_of(in[0]) ? NULL : lower_scalar_nonzero(in[0]);
    default: return NULL;
    }
}

static Values lower_node(void *user, Graph *graph, const Node *old, const Value *operands)
{
    Value *result = user;
    *result = lowered(old, operands);
    return *result ? (Values){result, 1} : node_copy(graph, old, operands);
}

static Graph *lower_function(void *result, const Graph *function)
{
    return graph_rewrite(function,
                         &(Rewrite){.node = lower_node, .function = lower_function, .user = result});
}

/* The rewrites get their own copy of the facts, so that whatever they add is no constraint of the caller's
 * graph. */
Graph *lower_for_onnx(const Graph *graph)
{
    Env *env = graph->env;
    graph_require_supported(graph);
    Facts *facts = facts_clone(graph->facts);
    Cleanup cleanup;
    defer(env, &cleanup, release_facts, facts);
    Graph *decomposed = decompose_for_onnx(graph, facts);
    Value result;
    Graph *writable = lower_function((void *)&result, decomposed);
    graph_free(decomposed);
    defer_run(env, &cleanup);
    return writable;
}
