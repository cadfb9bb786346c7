/* ONNX's ops that pad, scatter, mask and rearrange. */
#include "frontend/onnx/axes.h"
#include "frontend/onnx/mapping.h"

static Value pad_value(const OnnxNode *node, Value x)
{
    if (node->opset < 11)
        return Like(x, onnx_float(node, "value", 0));
    Value given = onnx_optional(node, 2);
    return given && !dim_is(element_count(given), 0) ? Reshape(given, NO_DIMS) : Like(x, 0);
}

/* The pads of all axes, from those of the axes that a run gives. */
static Value pads_of_all_axes(Value x, Value pads, Value axes)
{
    Dim count = element_count(axes);
    Value *sides = SplitInto(Flattened(pads), 0, DIMS(count, count));
    return Concat(
        VALUES(onnx_spread_over_axes(x, axes, sides[0], 0), onnx_spread_over_axes(x, axes, sides[1], 0)), 0);
}

static Value map_pad(OnnxNode *node)
{
    Graph *graph = node->graph;
    Value x = onnx_input(node, 0), fill = pad_value(node, x);
    Value given = node->opset < 11 ? NULL : onnx_input(node, 1), listed = onnx_optional(node, 3);
    if (given && !onnx_axes_are_constant(listed)) {
        given = pads_of_all_axes(x, given, listed);
        listed = NULL;
    }
    Value pads = given ? given : DimVector(graph, dims_from_ints(graph, onnx_ints(node, "pads")));
    Ints axes = listed ? list_as_ints(listed, "axes") : ints_range(graph, 0, rank_of(x));
    if (list_length(pads) != 2 * axes.count)
        fail(node->env, "the pads need a start and an end for each of %d axes, and have %d entries",
             axes.count, list_length(pads));
    Dim lows[MAX_RANK], highs[MAX_RANK];
    bool is_listed[MAX_RANK] = {false};
    for (int axis = 0; axis < rank_of(x); axis++)
        lows[axis] = highs[axis] = dim_const(graph, 0);
    for (int i = 0; i < axes.count; i++) {
        int axis = normal_axis(graph, axes.items[i], rank_of(x));
        if (is_listed[axis])
            fail(node->env, "Pad lists an axis twice");
        is_listed[axis] = true;
        pad_amounts(list_element(pads, i), list_element(pads, axes.count + i), dim_of(x, axis), &lows[axis],
                    &highs[axis]);
    }
    Dims low = {lows, rank_of(x)}, high = {highs, rank_of(x)};
    if (onnx_choice(node, "mode", CHOICES("constant", "edge", "reflect", "wrap")) == 0)
        return Pad(x, fill, low, high);
    return Op(
        "border_pad", VALUES(x),
        ATTRS(A_DIMS("low", low), A_DIMS("high", high), A_STRING("mode", onnx_string(node, "mode", ""))));
}

static Value map_center_crop_pad(OnnxNode *node)
{
    return Op("crop_or_pad", VALUES(onnx_input(node, 0)),
              ATTRS(A_DIMS("sizes", onnx_sizes(node, onnx_input(node, 1))),
                    A_INTS(onnx_has(node, "axes") ? "axes" : NULL, onnx_ints(node, "axes"))));
}

static Value map_gather_elements(OnnxNode *node)
{
    return Op("gather_elements", onnx_inputs(node), ATTRS(A_INT("axis", onnx_int(node, "axis", 0))));
}

/* A scatter places slices at rows of coordinates, or single elements along one axis. */
enum { BY_COORDINATES, ALONG_AXIS };

static Value scatter(const OnnxNode *node, Value x, Value index, Value updates, const char *reduction)
{
    if (node->op->variant == BY_COORDINATES)
        return ScatterNd(x, index, updates, reduction);
    return Op("scatter_elements", VALUES(x, index, updates),
              ATTRS(A_INT("axis", onnx_int(node, "axis", 0)), A_STRING("reduction", reduction)));
}

/* The mean of an element of x and the updates to it. Each is divided by their count first, so that no sum
 * overflows. Integers round down, and their remainders are added up apart. */
static Value scatter_mean(const OnnxNode *node, Value x, Value index, Value updates)
{
    Graph *graph = node->graph;
    DType dtype = dtype_of(x), wide = dtype_is_float(dtype) ? dtype_of(Widened(x)) : dtype == U64 ? U64 : I64;
    if (dtype == BOOL || dtype_of(updates) != dtype)
        fail(node->env, "a mean needs numbers, and updates of their type");
    Value counts = Cast(
        scatter(node, Full(graph, I64, shape_of(x), 1), index, Full(graph, I64, shape_of(updates), 1), "add"),
        wide);
    Value shares = node->op->variant == ALONG_AXIS ? Op("gather_elements", VALUES(counts, index),
                                                        ATTRS(A_INT("axis", onnx_int(node, "axis", 0))))
                                                   : GatherNd(counts, index, 0);
    x = Cast(x, wide);
    updates = Cast(updates, wide);
    Value mean = scatter(node, Div(x, counts), index, Div(updates, shares), "add");
    if (dtype_is_float(dtype))
        return Cast(mean, dtype);
    Value remainders = scatter(node, Rem(x, counts), index, Rem(updates, shares), "add");
    return Cast(Add(mean, Op("floor_div", VALUES(remainders, counts), NO_ATTRS)), dtype);
}

/* The ranks tell the number of coordinates, where the index leaves it open. */
static Value with_constant_depth(Value x, Value index, Value updates)
{
    require_rank(index, 1, MAX_RANK, "the index");
    if (dim_is_constant(dim_of(index, -1)))
        return index;
    Dim depth = dim_const(x->graph, rank_of(x) + rank_of(index) - 1 - rank_of(updates));
    require_equal(x->graph, dim_of(index, -1), depth,
                  "the index must have a coordinate for each axis that the updates lack");
    return Reshape(index, dims_replace(x->graph, shape_of(index), -1, depth));
}

static Value map_scatter(OnnxNode *node)
{
    Value x = onnx_input(node, 0), index = onnx_input(node, 1), updates = onnx_input(node, 2);
    if (node->op->variant == BY_COORDINATES)
        index = with_constant_depth(x, index, updates);
    if (onnx_choice(node, "reduction", CHOICES("none", "mean", "add", "mul", "max", "min")) == 1)
        return scatter_mean(node, x, index, updates);
    return scatter(node, x, index, updates, onnx_string(node, "reduction", "none"));
}

static Value map_tensor_scatter(OnnxNode *node)
{
    return Op("write_cache", onnx_inputs(node),
              ATTRS(A_INT("axis", onnx_int(node, "axis", -2)),
                    A_BOOL("circular", onnx_choice(node, "mode", CHOICES("linear", "circular")))));
}

static Value map_reverse_sequence(OnnxNode *node)
{
    return Op("reverse_sequence", onnx_inputs(node),
              ATTRS(A_INT("axis", onnx_int(node, "time_axis", 0)),
                    A_INT("batch_axis", onnx_int(node, "batch_axis", 1))));
}

/* This is not dimc's op `compress`, so that all tensors that one condition selects from get the same size. */
static Value map_compress(OnnxNode *node)
{
    Value x = onnx_input(node, 0);
    if (!onnx_has(node, "axis"))
        x = Flattened(x);
    require_rank(onnx_input(node, 1), 1, 1, "the condition");
    return Gather(x, RemoveAxis(NonZero(onnx_input(node, 1)), 0), onnx_axis(node, 0, rank_of(x)));
}

static Value map_one_hot(OnnxNode *node)
{
    Graph *graph = node->graph;
    Value choices = onnx_input(node, 2);
    require_shape(choices, DIMS(dim_const(graph, 2)), "values");
    Value hot = Op("one_hot", VALUES(Cast(onnx_input(node, 0), I64)),
                   ATTRS(A_DIM("depth", SizeFrom(Cast(onnx_input(node, 1), I64))),
                         A_INT("axis", onnx_int(node, "axis", -1))));
    return Where(hot, Gather(choices, Number(graph, I64, 1), 0), Gather(choices, Number(graph, I64, 0), 0));
}

static Value map_trilu(OnnxNode *node)
{
    return Op("triangle", onnx_inputs(node), ATTRS(A_BOOL("upper", onnx_int(node, "upper", 1))));
}

static Value map_eye_like(OnnxNode *node)
{
    Value x = onnx_input(node, 0);
    return Cast(Op("eye_like", VALUES(x), ATTRS(A_INT("diagonal", onnx_int(node, "k", 0)))),
                onnx_dtype(node, "dtype", dtype_of(x)));
}

static Value map_blocks(OnnxNode *node)
{
    return Op(node->op->core, VALUES(onnx_input(node, 0)),
              ATTRS(A_INT("block", onnx_required_int(node, "blocksize")),
                    A_BOOL("channels_outer", onnx_choice(node, "mode", CHOICES("DCR", "CRD")))));
}

const OnnxOp onnx_rearranging_ops[] = {
    {"Pad", .map = map_pad, .since = 2},
    {"CenterCropPad", .map = map_center_crop_pad},
    {"GatherElements", .map = map_gather_elements},
    {"Scatter", .map = map_scatter, .variant = ALONG_AXIS},
    {"ScatterElements", .map = map_scatter, .variant = ALONG_AXIS},
    {"ScatterND", .map = map_scatter},
    {"TensorScatter", .map = map_tensor_scatter},
    {"ReverseSequence", .map = map_reverse_sequence},
    {"Compress", .map = map_compress},
    {"OneHot", .map = map_one_hot},
    {"Trilu", .map = map_trilu},
    {"EyeLike", .map = map_eye_like},
    {"DepthToSpace", map_blocks, .core = "depth_to_space"},
    {"SpaceToDepth", map_blocks, .core = "space_to_depth"},
    {.name = NULL},
};
