/* The ops that pick elements or make indices. */
#include "frontend/onnx/importer.h"

/* max(ceil(distance / step), 0) on integer scalars, for a step of either sign. */
static Value step_count(Value distance, Value step)
{
    Value zero = Like(step, 0), one = Like(step, 1), stride = Abs(step);
    Value ahead = Where(Less(step, zero), Neg(distance), distance);
    return Where(Less(zero, ahead), Add(Div(Sub(ahead, one), stride), one), zero);
}

/* start, start + step, ... */
static Value progression(Value start, Value step, Dim count)
{
    Value steps = Cast(Iota(start->graph, count), dtype_of(start));
    int64_t constant;
    if (!onnx_constant_int(step, &constant) || constant != 1)
        steps = Mul(steps, step);
    return onnx_constant_int(start, &constant) && constant == 0 ? steps : Add(steps, start);
}

static Dim integer_range_count(Value start, Value limit, Value delta)
{
    Graph *graph = start->graph;
    Dim first = onnx_known_element(start, 0), last = onnx_known_element(limit, 0),
        step = onnx_known_element(delta, 0);
    if (!first || !last || !step)
        return SizeFrom(step_count(Sub(Cast(limit, I64), Cast(start, I64)), Cast(delta, I64)));
    require(graph, pred_ne(step, dim_const(graph, 0)), "the step of a range cannot be 0");
    return facts_simplify(graph->facts,
                          dim_max(dim_ceildiv(dim_sub(last, first), step), dim_const(graph, 0)));
}

static Dim float_range_count(Value start, Value limit, Value delta)
{
    Value count = Cast(Ceil(Div(Cast(Sub(limit, start), F64), Cast(delta, F64))), I64);
    return SizeFrom(Maximum(count, Like(count, 0)));
}

static Value map_range(OnnxNode *node)
{
    Value start = Reshape(onnx_input(node, 0), NO_DIMS), limit = Reshape(onnx_input(node, 1), NO_DIMS);
    Value delta = Reshape(onnx_input(node, 2), NO_DIMS);
    if (dtype_of(limit) != dtype_of(start) || dtype_of(delta) != dtype_of(start))
        fail(node->env, "the inputs of Range must have one element type");
    DType dtype = dtype_of(start);
    if (!dtype_is_float(dtype))
        return progression(start, delta, integer_range_count(start, limit, delta));
    start = Widened(start);
    delta = Widened(delta);
    return Cast(progression(start, delta, float_range_count(start, Widened(limit), delta)), dtype);
}

static Value clamped(Value x, Value least, Value most)
{
    return Maximum(Minimum(x, most), least);
}

static Value wrapped(Value index, Value size)
{
    return Where(Less(index, Like(index, 0)), Add(index, size), index);
}

/* A slice whose bounds only the run gives: its length is a data-dependent size, and it is a gather. */
static Value slice_in_the_run(Value x, int axis, Value start, Value end, Value step)
{
    Graph *graph = x->graph;
    Value size = DimScalar(graph, dim_of(x, axis)), zero = Like(size, 0);
    Value backwards = Less(step, zero), shift = Cast(backwards, I64), last = Sub(size, shift);
    Value first = Minimum(Maximum(wrapped(start, size), zero), last);
    Value stop = clamped(wrapped(end, size), Neg(shift), last);
    Dim length = SizeFrom(step_count(Sub(stop, first), step));
    facts_add(graph->facts, pred_le(length, dim_of(x, axis)), FACT_GIVEN,
              "a slice is no longer than its axis");
    return Gather(x, progression(first, step, length), axis);
}

/* The slices with known bounds, which become one op. */
typedef struct Windows {
    int64_t axes[MAX_RANK], steps[MAX_RANK];
    Dim starts[MAX_RANK], ends[MAX_RANK];
    int count;
} Windows;

/* ONNX differs from NumPy in two ways. Going backwards, a start before the first element is the first.
 * And the largest int32 or int64 as an end means "all the way", in either direction. */
static void add_window(Windows *windows, Value x, int axis, Dim start, Dim end, int64_t step)
{
    Graph *graph = x->graph;
    if (step < 0 && !facts_prove(graph->facts, pred_at_least(start, -1)))
        start = dim_max(start, dim_neg(dim_of(x, axis)));
    if (dim_is(end, INT32_MAX) || dim_is(end, INT64_MAX))
        end = dim_const(graph, step < 0 ? INT64_MIN : INT64_MAX);
    int at = windows->count++;
    windows->axes[at] = axis;
    windows->starts[at] = start;
    windows->ends[at] = end;
    windows->steps[at] = step;
}

static Value slice_list(const OnnxNode *node, const char *name, int input)
{
    return node->opset < 10 ? DimVector(node->graph, dims_from_ints(node->graph, onnx_ints(node, name)))
                            : onnx_input(node, input);
}

static Value map_slice(OnnxNode *node)
{
    Graph *graph = node->graph;
    Value x = onnx_input(node, 0), starts = slice_list(node, "starts", 1), ends = slice_list(node, "ends", 2);
    int count = onnx_list_length(node, starts);
    Value steps = onnx_optional(node, 4);
    if (!steps)
        steps = Full(graph, I64, DIMS(dim_const(graph, count)), 1);
    Ints axes = onnx_setting(node, "axes", 3);
    if (!axes.count)
        axes = ints_range(graph, 0, count);
    if (onnx_list_length(node, ends) != count || onnx_list_length(node, steps) != count ||
        axes.count != count)
        fail(node->env, "the starts, ends, axes and steps of Slice must have one length");
    Windows windows = {.count = 0};
    bool sliced[MAX_RANK] = {false};
    for (int i = 0; i < count; i++) {
        int axis = normal_axis(graph, axes.items[i], rank_of(x));
        if (sliced[axis])
            fail(node->env, "Slice lists an axis twice");
        sliced[axis] = true;
        Dim start = onnx_known_element(starts, i), end = onnx_known_element(ends, i),
            step = onnx_known_element(steps, i);
        int64_t stride;
        if (start && end && step && dim_as_int(step, &stride)) {
            add_window(&windows, x, axis, start, end, stride);
            continue;
        }
        if (step)
            require(graph, pred_ne(step, dim_const(graph, 0)), "the step of a slice cannot be 0");
        Value first = onnx_element(starts, i), stop = onnx_element(ends, i);
        x = slice_in_the_run(x, axis, first, stop, onnx_element(steps, i));
    }
    int n = windows.count;
    if (!n)
        return x;
    return Op("slice", VALUES(x),
              ATTRS(A_INTS("axes", ((Ints){windows.axes, n})), A_DIMS("starts", ((Dims){windows.starts, n})),
                    A_DIMS("ends", ((Dims){windows.ends, n})), A_INTS("steps", ((Ints){windows.steps, n}))));
}

Values onnx_split(const OnnxNode *node, Value x, int axis, Dims sizes)
{
    Dim *bounds = NEW_ARRAY(node->arena, Dim, sizes.count + 1);
    bounds[0] = dim_const(node->graph, 0);
    for (int i = 0; i < sizes.count; i++) {
        require(node->graph, pred_at_least(sizes.items[i], 0), "the size of a part cannot be negative");
        bounds[i + 1] = dim_add(bounds[i], sizes.items[i]);
    }
    require_equal(node->graph, bounds[sizes.count], dim_of(x, axis),
                  "the parts of a split must add up to the whole");
    Value *parts = NEW_ARRAY(node->arena, Value, sizes.count);
    for (int i = 0; i < sizes.count; i++)
        parts[i] = Slice(x, axis, bounds[i], bounds[i + 1], 1);
    return (Values){parts, sizes.count};
}

/* With `num_outputs` the last part may be shorter, but not empty. */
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
    if (last_is_shorter) {
        sizes[count - 1] = dim_sub(whole, dim_mul_int(part, count - 1));
        require(node->graph, pred_at_least(sizes[count - 1], 1),
                "the last part of an even split cannot be empty");
    }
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
    onnx_set_outputs(node, onnx_split(node, x, axis, sizes));
}

static Value map_gather(OnnxNode *node)
{
    Value x = onnx_input(node, 0), index = onnx_input(node, 1);
    return Gather(x, index, onnx_axis(node, 0, rank_of(x)));
}

static Value map_gather_nd(OnnxNode *node)
{
    Value x = onnx_input(node, 0), index = onnx_input(node, 1);
    return Op("gather_nd", VALUES(x, index), ATTRS(A_INT("batch_dims", onnx_int(node, "batch_dims", 0))));
}

/* A scalar counts as a list of one, as in ONNX Runtime. */
static Value map_non_zero(OnnxNode *node)
{
    Value x = onnx_input(node, 0);
    return NonZero(rank_of(x) ? x : InsertAxis(x, 0));
}

const OnnxOp onnx_index_ops[] = {
    {"Range", .map = map_range},
    {"Slice", .map = map_slice},
    {"Split", .map_many = map_split},
    {"Gather", .map = map_gather},
    {"GatherND", .map = map_gather_nd},
    {"NonZero", .map = map_non_zero},
    {0},
};
