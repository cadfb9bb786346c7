/* Paddle's ops that read and write parts of a tensor: by slices, by indices and by masks. */
#include "frontend/paddle/mapping.h"

/* Paddle writes an open end as the largest 32-bit integer. */
static Dim opened(Dim bound)
{
    int64_t number;
    if (!dim_as_int(bound, &number) || (number < INT32_MAX && number > -INT32_MAX))
        return bound;
    return dim_like(bound, number < 0 ? -INT64_MAX : INT64_MAX);
}

/* The axes that the attribute lists, as bits. */
static uint32_t axis_set(const PaddleOp *op, const char *name, int rank)
{
    Ints axes = paddle_ints(op, name);
    uint32_t set = 0;
    for (int i = 0; i < axes.count; i++)
        set |= 1U << normal_axis(op->graph, axes.items[i], rank);
    return set;
}

/* The starts, ends and steps are the operands from `first` on. The `dropped` axes are still there. */
static Value sliced(const PaddleOp *op, Value x, int first, uint32_t dropped)
{
    Ints axes = paddle_ints(op, "axes"), steps = paddle_constants(op, first + 2, "strides");
    Dims starts = paddle_sizes(op, first, "starts"), ends = paddle_sizes(op, first + 1, "ends");
    if (starts.count != axes.count || ends.count != axes.count || (steps.count && steps.count != axes.count))
        fail(op->graph->env, "a slice needs a start, an end and a step for each axis");
    for (int i = 0; i < axes.count; i++) {
        int axis = normal_axis(op->graph, axes.items[i], rank_of(x));
        bool last = dropped >> axis & 1 && dim_is(starts.items[i], -1); /* x[-1] is saved as -1 up to 0 */
        Dim end = last ? dim_of(x, axis) : opened(ends.items[i]);
        x = Slice(x, axis, opened(starts.items[i]), end, steps.count ? steps.items[i] : 1);
    }
    return x;
}

/* Both `dropped` and `added` count the axes of x as it is given. An added axis goes before the one named. */
static Value with_axes_changed(Value x, uint32_t dropped, Ints added)
{
    for (int rank = rank_of(x), axis = rank; axis >= 0; axis--) {
        if (dropped >> axis & 1)
            x = RemoveAxis(x, axis);
        for (int i = 0; i < added.count; i++)
            if (MIN(added.items[i], rank) == axis)
                x = InsertAxis(x, axis);
    }
    return x;
}

static Value slice(PaddleOp *op)
{
    Value x = paddle_tensor(op, 0);
    uint32_t dropped = axis_set(op, "decrease_axis", rank_of(x));
    return with_axes_changed(sliced(op, x, 1, dropped), dropped, (Ints){0});
}

/* What is assigned may have more leading axes of size 1 than its place. */
static Value assigned(Value value, DType dtype, Dims place)
{
    while (rank_of(value) > place.count)
        value = RemoveAxis(value, 0);
    return Expand(Cast(value, dtype), place);
}

/* x[slices] = value. The same slices of the elements' row-major positions say where it goes. */
static Value set_slice(const PaddleOp *op, Value value, int first_bound)
{
    Value x = paddle_tensor(op, 0);
    Dim count = element_count(x);
    uint32_t dropped = axis_set(op, "decrease_axes", rank_of(x));
    Value places = sliced(op, Reshape(Iota(op->graph, count), shape_of(x)), first_bound, dropped);
    places = with_axes_changed(places, dropped, paddle_ints(op, "none_axes"));
    value = assigned(value, dtype_of(x), shape_of(places));
    if (paddle_ints(op, "axes").count > 0)
        value = ScatterNd(Reshape(x, DIMS(count)), InsertAxis(places, -1), value, "none");
    return Reshape(value, shape_of(x));
}

static Value set_value(PaddleOp *op)
{
    return set_slice(op, paddle_constant(op, "values", paddle_result_dtype(op), paddle_ints(op, "shape")), 1);
}

static Value set_value_with_tensor(PaddleOp *op)
{
    return set_slice(op, paddle_tensor(op, 1), 2);
}

/* An index of shape [n, 1] counts as [n]. */
static Value gather(PaddleOp *op)
{
    Value x = paddle_tensor(op, 0), index = paddle_tensor(op, 1);
    if (rank_of(index) == 2)
        index = RemoveAxis(index, 1);
    return Gather(x, index, normal_axis(op->graph, paddle_one_constant(op, 2, "axis"), rank_of(x)));
}

static Value gather_nd(PaddleOp *op)
{
    return GatherNd(paddle_tensor(op, 0), paddle_tensor(op, 1), 0);
}

static Value take_along_axis(PaddleOp *op)
{
    return Op("gather_elements", VALUES(paddle_tensor(op, 0), paddle_tensor(op, 1)),
              ATTRS(A_INT("axis", paddle_int(op, "axis", 0))));
}

static Value index_sample(PaddleOp *op)
{
    return Op("gather_elements", VALUES(paddle_tensor(op, 0), paddle_tensor(op, 1)), ATTRS(A_INT("axis", 1)));
}

static Value put_along_axis(PaddleOp *op)
{
    Value x = paddle_tensor(op, 0), index = paddle_tensor(op, 1);
    bool assigns = paddle_string_is(op, "reduce", "assign"), adds = paddle_string_is(op, "reduce", "add");
    bool multiplies = paddle_string_is(op, "reduce", "mul") || paddle_string_is(op, "reduce", "multiply");
    if (!assigns && !((adds || multiplies) && paddle_bool(op, "include_self", true)))
        paddle_unsupported(op, "a reduction other than a sum or product that includes x");
    const char *reduction = adds ? "add" : "mul";
    return Op(
        "scatter_elements", VALUES(x, index, assigned(paddle_tensor(op, 2), dtype_of(x), shape_of(index))),
        ATTRS(A_INT("axis", paddle_int(op, "axis", 0)), A_STRING(assigns ? NULL : "reduction", reduction)));
}

/* Without `overwrite`, a row becomes the sum of its updates. */
static Value scatter(PaddleOp *op)
{
    Value x = paddle_tensor(op, 0), index = paddle_tensor(op, 1), updates = paddle_tensor(op, 2);
    index = rank_of(index) == 2 ? index : InsertAxis(index, -1);
    if (paddle_bool(op, "overwrite", true))
        return ScatterNd(x, index, updates, "none");
    Value cleared = ScatterNd(x, index, Expand(Like(x, 0), shape_of(updates)), "none");
    return ScatterNd(cleared, index, updates, "add");
}

static Value scatter_nd_add(PaddleOp *op)
{
    return ScatterNd(paddle_tensor(op, 0), paddle_tensor(op, 1), paddle_tensor(op, 2), "add");
}

/* A row of coordinates for each element that is not zero. */
static Value true_places(Value mask)
{
    return Transpose(NonZero(mask), INTS(1, 0));
}

static Value nonzero(PaddleOp *op)
{
    return true_places(paddle_tensor(op, 0));
}

static Value masked_select(PaddleOp *op)
{
    Value x = paddle_tensor(op, 0), mask = paddle_tensor(op, 1);
    Dims both = broadcast_shapes(op->graph, shape_of(x), shape_of(mask));
    return GatherNd(Expand(x, both), true_places(Expand(mask, both)), 0);
}

static Value masked_fill(PaddleOp *op)
{
    Value x = paddle_tensor(op, 0);
    return Where(paddle_tensor(op, 1), Cast(paddle_tensor(op, 2), dtype_of(x)), x);
}

/* Indices into the leading axes of x, as one index for `gather_nd`. A mask spans as many axes as it has. */
static Value joined_indices(const PaddleOp *op, Value x, Values indices)
{
    Value *parts = NEW_ARRAY(op->arena, Value, indices.count);
    Dims common = NO_DIMS;
    for (int i = 0, axis = 0; i < indices.count; i++) {
        Value index = indices.items[i];
        bool is_mask = dtype_of(index) == BOOL;
        for (int j = 0; is_mask && j < rank_of(index); j++)
            require_equal(op->graph, dim_of(index, j), dim_of(x, axis + j), "a mask must fit its axes");
        axis += is_mask ? rank_of(index) : 1;
        parts[i] = is_mask ? true_places(index) : InsertAxis(Cast(index, I64), -1);
        common = broadcast_shapes(op->graph, common, (Dims){shape_of(parts[i]).items, rank_of(parts[i]) - 1});
    }
    for (int i = 0; i < indices.count; i++)
        parts[i] = Expand(parts[i], dims_join(op->graph, common, DIMS(dim_of(parts[i], -1))));
    return Concat((Values){parts, indices.count}, common.count);
}

/* x[indices] = value */
static Value index_put(PaddleOp *op)
{
    Value x = paddle_tensor(op, 0), index = joined_indices(op, x, paddle_list(op, 1));
    Value updates = assigned(paddle_tensor(op, 2), dtype_of(x), shape_of(GatherNd(x, index, 0)));
    return ScatterNd(x, index, updates, paddle_bool(op, "accumulate", false) ? "add" : "none");
}

const PaddleMapping PADDLE_INDEX_OPS[] = {
    {"gather", gather, NULL},
    {"gather_nd", gather_nd, NULL},
    {"index_put", index_put, NULL},
    {"index_sample", index_sample, NULL},
    {"index_select", gather, NULL},
    {"masked_fill", masked_fill, NULL},
    {"masked_select", masked_select, NULL},
    {"nonzero", nonzero, NULL},
    {"put_along_axis", put_along_axis, NULL},
    {"scatter", scatter, NULL},
    {"scatter_nd_add", scatter_nd_add, NULL},
    {"set_value", set_value, NULL},
    {"set_value_with_tensor", set_value_with_tensor, NULL},
    {"slice", slice, NULL},
    {"strided_slice", slice, NULL},
    {"take_along_axis", take_along_axis, NULL},
    {NULL, NULL, NULL},
};
