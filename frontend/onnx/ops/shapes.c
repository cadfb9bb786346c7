/* The ops that read or change a shape, and keep the elements or repeat them. */
#include "frontend/onnx/mapping.h"

static int64_t clamped_axis(int64_t axis, int rank)
{
    return axis < 0 ? MAX(axis + rank, 0) : MIN(axis, rank);
}

static Value map_shape(OnnxNode *node)
{
    Value x = onnx_input(node, 0);
    int rank = rank_of(x);
    int64_t start = clamped_axis(onnx_int(node, "start", 0), rank),
            end = clamped_axis(onnx_int(node, "end", rank), rank);
    Value shape = Op("shape", VALUES(x), NO_ATTRS);
    return end - start == rank
               ? shape
               : Slice(shape, 0, dim_const(node->graph, start), dim_const(node->graph, end), 1);
}

static Value map_size(OnnxNode *node)
{
    return DimScalar(node->graph, element_count(onnx_input(node, 0)));
}

static Value map_reshape(OnnxNode *node)
{
    Value x = onnx_input(node, 0), wanted = onnx_input(node, 1);
    bool zero_copies = !onnx_int(node, "allowzero", 0);
    for (int i = rank_of(x), length = list_length(wanted); zero_copies && i < MIN(length, MAX_RANK); i++) {
        Dim entry = list_known_element(wanted, i);
        if (entry)
            require(node->graph, pred_not(pred_is(entry, 0)),
                    "a 0 in the target would copy a size that the input lacks");
    }
    return ReshapeTo(x, wanted, zero_copies);
}

static Value map_flatten(OnnxNode *node)
{
    Value x = onnx_input(node, 0);
    int rank = rank_of(x), axis = onnx_int(node, "axis", 1) == rank ? rank : onnx_axis(node, 1, rank);
    DimPool *pool = node->graph->pool;
    Dim rows = dim_product(pool, dims_between(x, 0, axis));
    return Reshape(x, DIMS(rows, dim_product(pool, dims_between(x, axis, rank))));
}

static Value map_squeeze(OnnxNode *node)
{
    Value x = onnx_input(node, 0);
    Ints axes = onnx_setting(node, "axes", 1);
    for (int i = 0; i < axes.count; i++)
        require_equal(node->graph, dim_of(x, axes.items[i]), dim_const(node->graph, 1),
                      "a squeezed axis must have size 1");
    return Op("squeeze", VALUES(x), ATTRS(A_INTS("axes", axes)));
}

/* ONNX counts the axes in the result. In rising order, that is the same as inserting one after another. */
static Value map_unsqueeze(OnnxNode *node)
{
    Value x = onnx_input(node, 0);
    Ints axes = onnx_setting(node, "axes", 1);
    check_rank(node->env, axes.count + rank_of(x));
    int rank = rank_of(x) + axes.count, count = 0;
    bool inserted[MAX_RANK] = {false};
    for (int i = 0; i < axes.count; i++)
        inserted[normal_axis(node->graph, axes.items[i], rank)] = true;
    int64_t rising[MAX_RANK];
    for (int axis = 0; axis < rank; axis++)
        if (inserted[axis])
            rising[count++] = axis;
    if (count < axes.count)
        fail(node->env, "Unsqueeze lists an axis twice");
    return Op("unsqueeze", VALUES(x), ATTRS(A_INTS("axes", ((Ints){rising, count}))));
}

static Value map_transpose(OnnxNode *node)
{
    Value x = onnx_input(node, 0);
    int64_t reversed[MAX_RANK];
    for (int i = 0; i < rank_of(x); i++)
        reversed[i] = rank_of(x) - 1 - i;
    return Transpose(x, onnx_has(node, "perm") ? onnx_ints(node, "perm") : (Ints){reversed, rank_of(x)});
}

static Value map_concat(OnnxNode *node)
{
    int axis = normal_axis(node->graph, onnx_required_int(node, "axis"), rank_of(onnx_input(node, 0)));
    return Concat(onnx_required_inputs(node), axis);
}

static Value map_expand(OnnxNode *node)
{
    Value x = onnx_input(node, 0);
    return Expand(x, broadcast_shapes(node->graph, shape_of(x), onnx_sizes(node, onnx_input(node, 1))));
}

static Value map_tile(OnnxNode *node)
{
    Value x = onnx_input(node, 0);
    Dims repeats = onnx_sizes(node, onnx_input(node, 1));
    if (repeats.count != rank_of(x))
        fail(node->env, "Tile has %d repeats for an input of rank %d", repeats.count, rank_of(x));
    return Tiled(x, repeats);
}

const OnnxOp onnx_shape_ops[] = {
    {"Shape", .map = map_shape},
    {"Size", .map = map_size},
    {"Reshape", .map = map_reshape, .since = 5},
    {"Flatten", .map = map_flatten},
    {"Squeeze", .map = map_squeeze, .axes_input = 1},
    {"Unsqueeze", .map = map_unsqueeze, .axes_input = 1, .inserts_axes = true},
    {"Transpose", .map = map_transpose},
    {"Concat", .map = map_concat, .since = 4},
    {"Expand", .map = map_expand},
    {"Tile", .map = map_tile, .since = 6},
    {.name = NULL},
};
