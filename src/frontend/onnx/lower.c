/* Prepares a graph for export. It decomposes the composites that ONNX has no op for, and writes the forms of
 * primitives that ONNX lacks, or gives another meaning, in terms of the others. */
#include "frontend/onnx/writer.h"

#include "ir/walk.h"

#include <math.h>

static bool proved(Value x, Pred pred)
{
    return facts_prove(x->graph->facts, pred);
}

/* Pointwise ops. */

/* Kahan's trick: near 0, the rounding error of u cancels between the two factors. */
static Value accurate_near_zero(Value x, Value u, Value plain, Value inverse)
{
    Value corrected = Where(Less(Abs(x), Like(x, 1)), Mul(plain, Div(x, inverse)), plain);
    return Where(Equal(u, Like(x, 1)), x, corrected);
}

static Value lower_expm1(Value x)
{
    Value u = Exp(x);
    return accurate_near_zero(x, u, Sub(u, Like(x, 1)), Log(u));
}

static Value lower_log1p(Value x)
{
    Value u = Add(x, Like(x, 1));
    return accurate_near_zero(x, u, Log(u), Sub(u, Like(x, 1)));
}

/* True for -0 too. */
static Value has_minus_sign(Value x)
{
    return Less(Add(x, Div(Like(x, 1), x)), Like(x, 0));
}

/* atan(y / x), and half a turn more or less where x is negative. */
static Value lower_atan2(Value y, Value x)
{
    Value angle = Atan2(Where(Equal(y, Like(y, 0)), y, Div(y, x)), Like(y, 1));
    Value half_turn = Where(has_minus_sign(y), Like(y, -M_PI), Like(y, M_PI));
    return Where(has_minus_sign(x), Add(angle, half_turn), angle);
}

/* cos x = 1 - 2 sin²(x/2), since ONNX Runtime has only the sine in f64. */
static Value lower_cos(Value x)
{
    Value sine = Sin(Mul(x, Like(x, 0.5)));
    return Sub(Like(x, 1), Mul(Mul(sine, sine), Like(x, 2)));
}

/* Quantisation counts on a cast to 8 or 16 bits to saturate, which ONNX does not promise. */
static Value lower_cast(Value x, DType to)
{
    if (!dtype_is_float(dtype_of(x)) || !dtype_is_integer(to) || dtype_size(to) > 2)
        return NULL;
    x = Widened(x);
    Value above = Maximum(x, Like(x, scalar_cast(scalar_lowest(to), to, F64).f));
    return Cast(Minimum(above, Like(x, scalar_cast(scalar_highest(to), to, F64).f)), to);
}

/* A runtime may trap on the divisors 0 and -1. */
static Value integer_quotient(Value a, Value b)
{
    Scalar constant;
    if (known_uniform(b, &constant) && constant.i > 0)
        return Div(a, b);
    Value special = Equal(b, Like(b, 0));
    if (dtype_is_signed(dtype_of(b)))
        special = Or(special, Equal(b, Like(b, -1)));
    return Where(special, Mul(a, b), Div(a, Where(special, Like(b, 1), b)));
}

/* ONNX shifts only unsigned integers, and by less than their width. A negative x is shifted as its
 * complement. */
static Value lower_shift(Primitive primitive, Value x, Value count)
{
    Value bits = Cast(x, I64), places = Cast(count, U64);
    bool extends_sign = primitive == PRIM_SHIFT_RIGHT && dtype_is_signed(dtype_of(x));
    Value flip = extends_sign ? Neg(Cast(Less(bits, Like(bits, 0)), I64)) : Like(bits, 0);
    Value unsigned_bits = Cast(Pointwise(PRIM_XOR, VALUES(bits, flip)), U64), most = Like(places, 63);
    Value shifted = Cast(Pointwise(primitive, VALUES(unsigned_bits, Minimum(places, most))), I64);
    shifted = Where(LessEqual(places, most), shifted, Like(bits, 0));
    return Cast(Pointwise(PRIM_XOR, VALUES(shifted, flip)), dtype_of(x));
}

/* Reductions and scans. */

/* ONNX leaves the mean of nothing undefined. */
static Value lower_mean(const Node *old, Value x)
{
    Ints axes = attr_ints(old, "axes");
    Dim count = dim_const(x->graph, 1);
    for (int i = 0; i < axes.count; i++)
        count = dim_mul(count, dim_of(x, axes.items[i]));
    bool floats = dtype_is_float(dtype_of(x));
    if (floats && proved(x, pred_at_least(count, 1)))
        return NULL;
    Value sum = Sum(floats ? Widened(x) : Cast(x, I64), axes, attr_bool(old, "keepdim"));
    return Cast(Div(sum, DimLike(sum, dim_max(count, dim_like(count, 1)))), dtype_of(x));
}

static Dims on_one_axis(Value x, int axis, Dim amount)
{
    Dim *dims = NEW_ARRAY(builder_arena(x->graph), Dim, rank_of(x));
    for (int i = 0; i < rank_of(x); i++)
        dims[i] = i == axis ? amount : dim_like(amount, 0);
    return (Dims){dims, rank_of(x)};
}

static Value extreme(Value x, bool lowest)
{
    DType dtype = dtype_of(x);
    return ConstantFilled(x->graph, type_with(dtype, NO_DIMS),
                          lowest ? scalar_lowest(dtype) : scalar_highest(dtype));
}

/* Runtimes disagree on the maximum of no integers, so an axis that may be empty gets a neutral element. */
static Value lower_extremum(const Node *old, Value x)
{
    Ints axes = attr_ints(old, "axes");
    Dim zero = dim_const(x->graph, 0), one = dim_const(x->graph, 1);
    for (int i = 0; i < axes.count && !dtype_is_float(dtype_of(x)); i++)
        if (!proved(x, pred_at_least(dim_of(x, axes.items[i]), 1)))
            x = Pad(x, extreme(x, old->op->primitive == PRIM_REDUCE_MAX), on_one_axis(x, 0, zero),
                    on_one_axis(x, (int)axes.items[i], one));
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
    for (int64_t reach = 1; reach < MAX_TENSOR_BYTES && !proved(x, pred_le(size, dim_like(size, reach)));
         reach *= 2) {
        Dim shift = dim_min(dim_like(size, reach), size);
        Value later = Pad(x, Like(x, 1), on_one_axis(x, axis, shift), on_one_axis(x, axis, zero));
        x = Mul(x, Slice(later, axis, zero, size, 1));
    }
    return x;
}

/* Padding and windows. */

/* `gap` copies of `fill` between the elements along an axis. */
static Value spread(Value x, Value fill, int axis, int64_t gap)
{
    if (!gap)
        return x;
    Graph *graph = x->graph;
    Value apart = InsertAxis(x, axis + 1);
    Dim zero = dim_const(graph, 0), length = dim_mul_int(dim_of(x, axis), gap + 1);
    apart =
        Pad(apart, fill, on_one_axis(apart, 0, zero), on_one_axis(apart, axis + 1, dim_const(graph, gap)));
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

static Value lower_pad(const Node *old, Value x, Value fill)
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
static bool has_window_kernels(Value x)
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
        Dims merged = DIMS(dim_of(x, 0), dim_mul(dim_of(x, 1), dim_of(w, axis)));
        x = Reshape(windows, dims_join(graph, merged, dims_between(windows, 3, rank_of(windows))));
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

static Value lower_conv(const Node *old, Value x, Value w)
{
    Ints input_dilations = attr_ints(old, "input_dilations");
    if (has_window_kernels(x) && all_ones(input_dilations) && has_plain_pads(old, NO_INTS))
        return NULL;
    for (int i = 0; i < input_dilations.count; i++)
        x = spread(x, Like(x, 0), 2 + i, input_dilations.items[i] - 1);
    x = padded(x, Like(x, 0), attr_dims(old, "low"), attr_dims(old, "high"));
    return has_window_kernels(x) ? without_pads(old, VALUES(x, w), *node_attr(old, "groups"))
                                 : conv_as_matmul(old, x, w);
}

static Value lower_window(const Node *old, Value x)
{
    bool sums = old->op->primitive == PRIM_WINDOW_SUM;
    bool is_pool = has_window_kernels(x) && (!sums || all_ones(attr_ints(old, "dilations")));
    Ints window = attr_ints(old, "window");
    if (is_pool && has_plain_pads(old, window))
        return NULL;
    Value fill = sums ? Like(x, 0) : extreme(x, true);
    x = padded(x, fill, attr_dims(old, "low"), attr_dims(old, "high"));
    if (is_pool)
        return without_pads(old, VALUES(x), *node_attr(old, "window"));
    for (int i = 0; i < window.count; i++) {
        Value windows = windows_along(old, x, 2 + i, i, dim_const(x->graph, window.items[i]));
        x = Reduce(sums ? PRIM_SUM : PRIM_REDUCE_MAX, windows, INTS(3 + i), false);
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
    if (primitive_is_reduction(primitive) && !attr_ints(old, "axes").count)
        return in[0];
    switch (primitive) {
    case PRIM_EXPM1: return Cast(lower_expm1(Widened(in[0])), dtype);
    case PRIM_LOG1P: return Cast(lower_log1p(Widened(in[0])), dtype);
    case PRIM_COS: return dtype == F64 ? lower_cos(in[0]) : NULL;
    case PRIM_CAST: return lower_cast(in[0], dtype);
    case PRIM_ATAN2: return Cast(lower_atan2(Widened(in[0]), Widened(in[1])), dtype);
    case PRIM_DIV: return dtype_is_float(dtype) ? NULL : integer_quotient(in[0], in[1]);
    case PRIM_REM:
        return dtype_is_float(dtype) ? NULL : Sub(in[0], Mul(integer_quotient(in[0], in[1]), in[1]));
    case PRIM_SHIFT_LEFT:
    case PRIM_SHIFT_RIGHT: return lower_shift(primitive, in[0], in[1]);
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

/* Composites. */

static bool every_op(void *user, const OpDef *op)
{
    (void)user;
    (void)op;
    return true;
}

/* `used` holds a flag for each value of the old graph. */
static Values decompose_node(void *used, Graph *graph, const Node *old, const Value *operands)
{
    bool stays = old->op->primitive != PRIM_NONE || onnx_has_composite(old);
    for (int i = 1; i < old->result_count; i++)
        stays &= !((const bool *)used)[old->results[i]->id];
    builder_decompose(graph, stays ? NULL : every_op, NULL);
    Values results = node_copy(graph, old, operands);
    builder_decompose(graph, NULL, NULL);
    return results;
}

static bool *used_values(const Graph *graph, Arena *arena)
{
    bool *used = NEW_ARRAY(arena, bool, graph->value_count);
    Nodes order = graph_order(graph, arena);
    for (int i = 0; i < order.count; i++)
        for (int k = 0; k < order.items[i]->operand_count; k++)
            if (order.items[i]->operands[k])
                used[order.items[i]->operands[k]->id] = true;
    for (int i = 0; i < graph->outputs.count; i++)
        used[graph->outputs.items[i].value->id] = true;
    for (int i = 0; i < graph->updates.count; i++)
        used[graph->updates.items[i].value->id] = true;
    return used;
}

static void release_facts(void *facts)
{
    facts_release(facts);
}

/* The rewrites get their own copy of the facts, so that whatever they add is no constraint of the caller's
 * graph. */
Graph *lower_for_onnx(const Graph *graph)
{
    Env *env = graph->env;
    graph_require_supported(graph);
    Scratch scratch;
    bool *used = used_values(graph, scratch_begin(env, &scratch));
    Facts *facts = facts_clone(graph->facts);
    Cleanup cleanup;
    defer(env, &cleanup, release_facts, facts);
    Graph *decomposed =
        graph_rewrite(graph, &(Rewrite){.node = decompose_node, .user = used, .facts = facts});
    Value result;
    Graph *writable = graph_rewrite(decomposed, &(Rewrite){.node = lower_node, .user = (void *)&result});
    graph_free(decomposed);
    defer_run(env, &cleanup);
    scratch_end(&scratch);
    return writable;
}
