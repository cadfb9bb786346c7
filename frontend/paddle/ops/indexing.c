/* Paddle's ops that read and write parts of a tensor: by slices, by indices and by masks. */
#include "frontend/paddle/mapping.h"
#include "ir/known/index_range.h"

/* Paddle writes an open end as the largest 32-bit integer. */
static Dim opened(Dim bound)
{
    int64_t number;
    if (!dim_as_int(bound, &number) || (number < INT32_MAX && number > -INT32_MAX))
        return bound;
    return dim_like(bound, number < 0 ? -INT64_MAX : INT64_MAX);
}

/* The axes that the attribute lists, as bits. */
static uint32_t axis_set(const PaddleNode *node, const char *name, int rank)
{
    Ints axes = paddle_ints(node, name);
    uint32_t set = 0;
    for (int i = 0; i < axes.count; i++)
        set |= 1U << normal_axis(node->graph, axes.items[i], rank);
    return set;
}

/* x[position] along the axis, which stays with size 1. The end that Paddle saves is position + 1, which says
 * nothing for -1. */
static Value one_position(Value x, int axis, Value position)
{
    Facts *facts = x->graph->facts;
    Dim start = list_known_element(position, 0), size = dim_of(x, axis);
    start = start ? facts_simplify(facts, start) : NULL;
    if (!start || !(dim_is_constant(start) ||
                    facts_prove(facts, pred_and(pred_at_least(start, 0), pred_lt(start, size)))))
        return Gather(x, InsertAxis(position, 0), axis);
    return Slice(x, axis, start, dim_is(start, -1) ? size : dim_add_int(start, 1), 1);
}

/* The starts, ends and steps are the operands from `first` on. The `dropped` axes are still there. */
static Value sliced(const PaddleNode *node, Value x, int first, uint32_t dropped)
{
    Ints axes = paddle_ints(node, "axes"), steps = paddle_setting(node, first + 2, "strides");
    Value starts = paddle_integers(node, first, "starts"), ends = paddle_integers(node, first + 1, "ends");
    if (axes.count > rank_of(x))
        fail(node->env, "a slice lists %d axes of a tensor of rank %d", axes.count, rank_of(x));
    if (list_length(starts) != axes.count || list_length(ends) != axes.count ||
        (steps.count && steps.count != axes.count))
        fail(node->env, "a slice needs a start, an end and a step for each axis");
    for (int i = 0; i < axes.count; i++) {
        int axis = normal_axis(node->graph, axes.items[i], rank_of(x));
        int64_t step = steps.count ? steps.items[i] : 1;
        Dim start = list_known_element(starts, i), end = list_known_element(ends, i);
        if (dropped >> axis & 1)
            x = one_position(x, axis, list_element(starts, i));
        else if (start && end)
            x = Slice(x, axis, opened(start), opened(end), step);
        else
            x = SliceInRun(x, axis, list_element(starts, i), list_element(ends, i),
                           DimScalar(node->graph, dim_const(node->graph, step)));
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

/* `for i in range(n)` is saved as a loop whose block reads arange(n)[trip]. As a dim, i keeps the shapes in
 * the block exact. NULL for any other slice. */
static Value element_of_range(const PaddleNode *node, Value x)
{
    Value original = node->inputs[0]->original, starts = paddle_integers(node, 1, "starts");
    const IndexRange *range = original && rank_of(x) == 1 ? index_range_of(original) : NULL;
    if (!range || !range->strides || range->may_wrap || paddle_ints(node, "axes").count != 1 ||
        list_length(starts) != 1)
        return NULL;
    Dim position = list_known_element(starts, 0);
    if (!position || !facts_prove(node->graph->facts, pred_at_least(position, 0)))
        return NULL;
    require(node->graph, pred_lt(position, dim_of(x, 0)), "an index must lie within its axis");
    return DimLike(x, dim_add(range->first, dim_mul(position, range->strides[0])));
}

static Value map_slice(PaddleNode *node)
{
    Value x = paddle_input(node, 0);
    uint32_t dropped = axis_set(node, "decrease_axis", rank_of(x));
    Value counter = dropped ? element_of_range(node, x) : NULL;
    if (counter)
        return counter;
    return with_axes_changed(sliced(node, x, 1, dropped), dropped, (Ints){0});
}

/* What is assigned may have more leading axes of size 1 than its place. */
static Value assigned(Value value, DType dtype, Dims place)
{
    while (rank_of(value) > place.count)
        value = RemoveAxis(value, 0);
    return Expand(Cast(value, dtype), place);
}

/* x[slices] = value. The same slices of the elements' row-major positions say where it goes. */
static Value set_slice(const PaddleNode *node, Value value, int first_bound)
{
    Value x = paddle_input(node, 0);
    uint32_t dropped = axis_set(node, "decrease_axes", rank_of(x));
    Value places = sliced(node, Numbered(node->graph, shape_of(x)), first_bound, dropped);
    places = with_axes_changed(places, dropped, paddle_ints(node, "none_axes"));
    value = assigned(value, dtype_of(x), shape_of(places));
    if (paddle_ints(node, "axes").count > 0)
        value = ScatterNd(Flattened(x), InsertAxis(places, -1), value, "none");
    return Reshape(value, shape_of(x));
}

static Value map_set_value(PaddleNode *node)
{
    return set_slice(
        node, paddle_constant(node, "values", paddle_output_dtype(node), paddle_ints(node, "shape")), 1);
}

static Value map_set_value_with_tensor(PaddleNode *node)
{
    return set_slice(node, paddle_input(node, 1), 2);
}

/* An index of shape [n, 1] counts as [n]. */
static Value map_gather(PaddleNode *node)
{
    Value x = paddle_input(node, 0), index = paddle_input(node, 1);
    if (rank_of(index) == 2)
        index = RemoveAxis(index, 1);
    return Gather(x, index, normal_axis(node->graph, paddle_one_setting(node, 2, "axis"), rank_of(x)));
}

static Value map_gather_nd(PaddleNode *node)
{
    return GatherNd(paddle_input(node, 0), paddle_input(node, 1), 0);
}

static Value map_embedding(PaddleNode *node)
{
    Value index = paddle_input(node, 0), rows = Gather(paddle_input(node, 1), index, 0);
    if (paddle_int(node, "padding_idx", -1) < 0)
        return rows;
    Value padding = Equal(index, paddle_number(node, 2, "padding_idx", dtype_of(index)));
    return Where(InsertAxis(padding, -1), Like(rows, 0), rows);
}

static Value map_take_along_axis(PaddleNode *node)
{
    return Op("gather_elements", VALUES(paddle_input(node, 0), paddle_input(node, 1)),
              ATTRS(A_INT("axis", paddle_int(node, "axis", 0))));
}

static Value map_index_sample(PaddleNode *node)
{
    return GatherElements(paddle_input(node, 0), paddle_input(node, 1), 1);
}

/* Updates may be longer than what the index asks for, and then the first ones count. */
static Value cut_to(Value updates, int axis, Dim size)
{
    Dim given = dim_of(updates, axis);
    if (dim_is(given, 1) || facts_equal(updates->graph->facts, given, size))
        return updates;
    return Slice(updates, axis, dim_like(size, 0), size, 1);
}

static Value map_put_along_axis(PaddleNode *node)
{
    Value x = paddle_input(node, 0), index = paddle_input(node, 1);
    bool assigns = paddle_string_is(node, "reduce", "assign"), adds = paddle_string_is(node, "reduce", "add");
    bool multiplies = paddle_string_is(node, "reduce", "mul") || paddle_string_is(node, "reduce", "multiply");
    if (!assigns && !((adds || multiplies) && paddle_bool(node, "include_self", true)))
        fail_unsupported(node->env, "with a reduction other than a sum or product that includes x");
    const char *reduction = adds ? "add" : "mul";
    Value updates = paddle_input(node, 2);
    for (int axis = 0; axis < rank_of(index) && rank_of(updates) == rank_of(index); axis++)
        updates = cut_to(updates, axis, dim_of(index, axis));
    return Op(
        "scatter_elements", VALUES(x, index, assigned(updates, dtype_of(x), shape_of(index))),
        ATTRS(A_INT("axis", paddle_int(node, "axis", 0)), A_STRING(assigns ? NULL : "reduction", reduction)));
}

/* Without `overwrite`, a row becomes the sum of its updates. */
static Value map_scatter(PaddleNode *node)
{
    Value x = paddle_input(node, 0), index = paddle_input(node, 1), updates = paddle_input(node, 2);
    index = rank_of(index) == 2 ? index : InsertAxis(index, -1);
    if (rank_of(index) == 2)
        updates = cut_to(updates, 0, dim_of(index, 0));
    if (paddle_bool(node, "overwrite", true))
        return ScatterNd(x, index, updates, "none");
    Value cleared = ScatterNd(x, index, Expand(Like(x, 0), shape_of(updates)), "none");
    return ScatterNd(cleared, index, updates, "add");
}

static Value map_scatter_nd_add(PaddleNode *node)
{
    return ScatterNd(paddle_input(node, 0), paddle_input(node, 1), paddle_input(node, 2), "add");
}

/* A row of coordinates for each element that is not zero. */
static Value true_places(Value mask)
{
    return Transpose(NonZero(mask), INTS(1, 0));
}

static Value map_nonzero(PaddleNode *node)
{
    return true_places(paddle_input(node, 0));
}

static Value map_masked_select(PaddleNode *node)
{
    Value x = paddle_input(node, 0), mask = paddle_input(node, 1);
    Dims both = broadcast_shapes(node->graph, shape_of(x), shape_of(mask));
    return GatherNd(Expand(x, both), true_places(Expand(mask, both)), 0);
}

static Value map_masked_fill(PaddleNode *node)
{
    Value x = paddle_input(node, 0);
    return Where(paddle_input(node, 1), Cast(paddle_input(node, 2), dtype_of(x)), x);
}

/* Indices into the leading axes of x, as one index for `gather_nd`. A mask spans as many axes as it has. */
static Value joined_indices(const PaddleNode *node, Value x, Values indices)
{
    Value *parts = NEW_ARRAY(node->arena, Value, indices.count);
    Dims common = NO_DIMS;
    for (int i = 0, axis = 0; i < indices.count; i++) {
        Value index = indices.items[i];
        bool is_mask = dtype_of(index) == BOOL;
        for (int j = 0; is_mask && j < rank_of(index); j++)
            require_equal(node->graph, dim_of(index, j), dim_of(x, axis + j), "a mask must fit its axes");
        axis += is_mask ? rank_of(index) : 1;
        parts[i] = is_mask ? true_places(index) : InsertAxis(Cast(index, I64), -1);
        common =
            broadcast_shapes(node->graph, common, (Dims){shape_of(parts[i]).items, rank_of(parts[i]) - 1});
    }
    for (int i = 0; i < indices.count; i++)
        parts[i] = Expand(parts[i], dims_join(node->graph, common, DIMS(dim_of(parts[i], -1))));
    return Concat((Values){parts, indices.count}, common.count);
}

/* x[indices] = value */
static Value map_index_put(PaddleNode *node)
{
    Value x = paddle_input(node, 0), index = joined_indices(node, x, paddle_list(node, 1));
    Value updates = assigned(paddle_input(node, 2), dtype_of(x), shape_of(GatherNd(x, index, 0)));
    return ScatterNd(x, index, updates, paddle_bool(node, "accumulate", false) ? "add" : "none");
}

const PaddleOp paddle_indexing_ops[] = {
    {"embedding", .map = map_embedding, .attributes = "padding_idx sparse"},
    {"gather", .map = map_gather, .attributes = "axis"},
    {"gather_nd", .map = map_gather_nd},
    {"index_put", .map = map_index_put, .attributes = "accumulate"},
    {"index_sample", .map = map_index_sample},
    {"index_select", .map = map_gather, .attributes = "axis"},
    {"masked_fill", .map = map_masked_fill},
    {"masked_select", .map = map_masked_select},
    {"nonzero", .map = map_nonzero},
    {"put_along_axis", .map = map_put_along_axis, .attributes = "axis reduce include_self"},
    {"scatter", .map = map_scatter, .attributes = "overwrite"},
    {"scatter_nd_add", .map = map_scatter_nd_add},
    {"set_value", .map = map_set_value, .attributes = "axes decrease_axes none_axes shape values"},
    {"set_value_with_tensor", .map = map_set_value_with_tensor, .attributes = "axes decrease_axes none_axes"},
    {"slice", .map = map_slice, .attributes = "axes infer_flags decrease_axis ends starts"},
    {"strided_slice", .map = map_slice, .attributes = "axes ends starts strides"},
    {"take_along_axis", .map = map_take_along_axis, .attributes = "axis"},
    {.name = NULL},
};
