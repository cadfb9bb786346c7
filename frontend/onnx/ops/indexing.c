/* The ops that pick elements or make indices. */
#include "frontend/onnx/axes.h"
#include "frontend/onnx/mapping.h"

static Value map_range(OnnxNode *node)
{
    Value start = Reshape(onnx_input(node, 0), NO_DIMS), limit = Reshape(onnx_input(node, 1), NO_DIMS);
    Value delta = Reshape(onnx_input(node, 2), NO_DIMS);
    if (dtype_of(limit) != dtype_of(start) || dtype_of(delta) != dtype_of(start))
        fail(node->env, "the inputs of Range must have one element type");
    return Arange(start, limit, delta, F64);
}

/* The slices with known bounds, which become one op. */
typedef struct KnownSlices {
    int64_t axes[MAX_RANK], steps[MAX_RANK];
    Dim starts[MAX_RANK], ends[MAX_RANK];
    int count;
} KnownSlices;

/* ONNX differs from NumPy in two ways. Going backwards, a start before the first element is the first.
 * And the largest int32 or int64 as an end means "all the way", in either direction. */
static void add_slice(KnownSlices *slices, Value x, int axis, Dim start, Dim end, int64_t step)
{
    Graph *graph = x->graph;
    if (step < 0 && !facts_prove(graph->facts, pred_at_least(start, -1)))
        start = dim_max(start, dim_neg(dim_of(x, axis)));
    if (dim_is(end, INT32_MAX) || dim_is(end, INT64_MAX))
        end = dim_const(graph, step < 0 ? INT64_MIN : INT64_MAX);
    int at = slices->count++;
    slices->axes[at] = axis;
    slices->starts[at] = start;
    slices->ends[at] = end;
    slices->steps[at] = step;
}

/* The same two differences, for bounds that only a run gives. Going forwards they change nothing. */
static Value slice_in_run(Value x, int axis, Value start, Value end, Value step)
{
    int64_t stride;
    if (is_constant_int(step, &stride) && stride > 0)
        return SliceInRun(x, axis, start, end, step);
    Graph *graph = x->graph;
    Dim size = dim_of(x, axis);
    Value is_open =
        Or(Equal(end, Like(end, INT32_MAX)), Equal(end, DimScalar(graph, dim_const(graph, INT64_MAX))));
    end = Where(And(is_open, IsNegative(step)), DimScalar(graph, dim_add_int(dim_neg(size), -1)), end);
    return SliceInRun(x, axis, Maximum(start, DimScalar(graph, dim_neg(size))), end, step);
}

static Value slice_list(const OnnxNode *node, const char *name, int input)
{
    return node->opset < 10 ? DimVector(node->graph, dims_from_ints(node->graph, onnx_ints(node, name)))
                            : onnx_input(node, input);
}

/* Where only a run gives the axes, each axis is sliced, and one that is not listed is taken whole. */
static Value slice_any_axes(Value x, Value axes, Value starts, Value ends, Value steps)
{
    starts = onnx_spread_over_axes(x, axes, starts, 0);
    ends = onnx_spread_over_axes(x, axes, ends, INT64_MAX);
    steps = steps ? onnx_spread_over_axes(x, axes, steps, 1) : Full(x->graph, I64, shape_of(starts), 1);
    for (int axis = 0; axis < rank_of(x); axis++)
        x = slice_in_run(x, axis, list_element(starts, axis), list_element(ends, axis),
                         list_element(steps, axis));
    return x;
}

static Value map_slice(OnnxNode *node)
{
    Graph *graph = node->graph;
    Value x = onnx_input(node, 0), starts = slice_list(node, "starts", 1), ends = slice_list(node, "ends", 2);
    Value steps = onnx_optional(node, 4);
    if (!onnx_axes_are_constant(onnx_optional(node, 3)))
        return slice_any_axes(x, onnx_input(node, 3), starts, ends, steps);
    int count = list_length(starts);
    if (!steps)
        steps = Full(graph, I64, DIMS(dim_const(graph, count)), 1);
    Ints axes = onnx_setting(node, "axes", 3);
    if (!axes.count)
        axes = ints_range(graph, 0, count);
    if (list_length(ends) != count || list_length(steps) != count || axes.count != count)
        fail(node->env, "the starts, ends, axes and steps of Slice must have one length");
    KnownSlices slices = {.count = 0};
    bool sliced[MAX_RANK] = {false};
    for (int i = 0; i < count; i++) {
        int axis = normal_axis(graph, axes.items[i], rank_of(x));
        if (sliced[axis])
            fail(node->env, "Slice lists an axis twice");
        sliced[axis] = true;
        Dim start = list_known_element(starts, i), end = list_known_element(ends, i),
            step = list_known_element(steps, i);
        int64_t stride;
        if (start && end && step && dim_as_int(step, &stride))
            add_slice(&slices, x, axis, start, end, stride);
        else
            x = slice_in_run(x, axis, list_element(starts, i), list_element(ends, i), list_element(steps, i));
    }
    int n = slices.count;
    if (!n)
        return x;
    return Op("slice", VALUES(x),
              ATTRS(A_INTS("axes", ((Ints){slices.axes, n})), A_DIMS("starts", ((Dims){slices.starts, n})),
                    A_DIMS("ends", ((Dims){slices.ends, n})), A_INTS("steps", ((Ints){slices.steps, n}))));
}

/* With `num_outputs` the last part may be shorter, or empty. */
static Dims even_parts(const OnnxNode *node, Dim whole)
{
    int count = node->output_count;
    bool last_is_shorter = onnx_has(node, "num_outputs");
    if (!count || onnx_int(node, "num_outputs", count) != count)
        fail(node->env, "Split needs an output for each part");
    Dim part = dim_floordiv_int(dim_add_int(whole, last_is_shorter ? count - 1 : 0), count);
    Dim *sizes = NEW_ARRAY(node->arena, Dim, count);
    for (int i = 0; i < count; i++)
        sizes[i] = part;
    if (last_is_shorter)
        sizes[count - 1] = dim_sub(whole, dim_mul_int(part, count - 1));
    return (Dims){sizes, count};
}

static void map_split(OnnxNode *node)
{
    Value x = onnx_input(node, 0), given = onnx_optional(node, 1);
    int axis = onnx_axis(node, 0, rank_of(x));
    Dims sizes = given ? onnx_sizes(node, given) : dims_from_ints(node->graph, onnx_ints(node, "split"));
    if (!sizes.count)
        sizes = even_parts(node, dim_of(x, axis));
    if (sizes.count != node->output_count)
        fail(node->env, "Split has %d sizes for %d outputs", sizes.count, node->output_count);
    onnx_set_outputs(node, (Values){SplitInto(x, axis, sizes), sizes.count});
}

static Value map_gather(OnnxNode *node)
{
    Value x = onnx_input(node, 0), index = onnx_input(node, 1);
    return Gather(x, index, onnx_axis(node, 0, rank_of(x)));
}

static Value map_gather_nd(OnnxNode *node)
{
    Value x = onnx_input(node, 0), index = onnx_input(node, 1);
    require_rank(index, 1, MAX_RANK, "the index");
    Dim depth = facts_simplify(node->graph->facts, dim_of(index, -1));
    if (!dim_is_constant(depth))
        fail_unsupported(node->env, "with an index whose last size is not constant");
    index = Reshape(index, dims_replace(node->graph, shape_of(index), -1, depth));
    return Op("gather_nd", VALUES(x, index), ATTRS(A_INT("batch_dims", onnx_int(node, "batch_dims", 0))));
}

/* A scalar counts as a list of one, as in ONNX Runtime. */
static Value map_non_zero(OnnxNode *node)
{
    Value x = onnx_input(node, 0);
    return NonZero(rank_of(x) ? x : InsertAxis(x, 0));
}

const OnnxOp onnx_indexing_ops[] = {
    {"Range", .map = map_range, .ignored = "stash_type"},
    {"Slice", .map = map_slice},
    {"Split", .map_many = map_split, .since = 2},
    {"Gather", .map = map_gather},
    {"GatherND", .map = map_gather_nd},
    {"NonZero", .map = map_non_zero},
    {.name = NULL},
};
