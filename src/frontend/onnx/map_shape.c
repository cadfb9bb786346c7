/* The ops that read or change a shape, and keep the elements or repeat them. */
#include "frontend/onnx/importer.h"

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

/* In the target of a Reshape, -1 is the size that is left, and 0 copies the input's size at that place
 * unless `allowzero` is set. */
typedef struct Target {
    Value x, list;
    bool zero_copies;
    bool has_rest; /* an entry is known to be -1 */
} Target;

/* An entry that is an expression stands for itself. That is an assumption if it could also be 0 or -1. */
static Dim known_target_entry(const Target *target, int at, Dim entry)
{
    Graph *graph = target->x->graph;
    if (dim_is(entry, -1))
        return entry;
    if (!facts_prove(graph->facts, pred_at_least(entry, 0))) {
        require(graph, pred_at_least(entry, target->has_rest ? 0 : -1),
                "a size in the target cannot be negative");
        if (facts_prove(graph->facts, pred_is(entry, -1)))
            return dim_const(graph, -1);
        assume(graph, pred_at_least(entry, 0),
               "a computed size of -1 in the target would mean the size that is left");
    }
    Pred positive = pred_at_least(entry, 1);
    Truth is_positive = target->zero_copies ? facts_decide(graph->facts, positive) : TRUTH_TRUE;
    if (is_positive == TRUTH_TRUE)
        return entry;
    if (at >= rank_of(target->x)) {
        require(graph, positive, "a 0 in the target would copy a size that the input lacks");
        return entry;
    }
    Dim copied = dim_of(target->x, at);
    if (is_positive == TRUTH_FALSE)
        return copied;
    Pred same_meaning = pred_or(positive, pred_is(copied, 0));
    if (copied != entry && !facts_prove(graph->facts, same_meaning))
        assume(graph, target->has_rest ? positive : same_meaning,
               "a computed size of 0 in the target would copy the input's size");
    return entry;
}

/* The target's sizes, worked out in the run. */
static Value resolved_target(const Target *target, int length)
{
    Graph *graph = target->x->graph;
    Value sizes = Cast(Reshape(target->list, DIMS(dim_const(graph, length))), I64);
    if (target->zero_copies) {
        Dim copied[MAX_RANK];
        for (int i = 0; i < length; i++)
            copied[i] = i < rank_of(target->x) ? dim_of(target->x, i) : dim_const(graph, 0);
        sizes = Where(Equal(sizes, Like(sizes, 0)), DimVector(graph, (Dims){copied, length}), sizes);
    }
    if (target->has_rest)
        return sizes;
    Value is_rest = Equal(sizes, Like(sizes, -1));
    Value others = Reduce(PRIM_PROD, Where(is_rest, Like(sizes, 1), sizes), INTS(0), false);
    return Where(is_rest, Div(DimScalar(graph, element_count(target->x)), others), sizes);
}

static Value map_reshape(OnnxNode *node)
{
    Target target = {onnx_input(node, 0), onnx_input(node, 1), !onnx_int(node, "allowzero", 0), false};
    int length = onnx_list_length(node, target.list);
    if (length > MAX_RANK)
        fail(node->env, "the target has rank %d, past the limit of %d", length, MAX_RANK);
    Dim shape[MAX_RANK];
    for (int i = 0; i < length; i++) {
        shape[i] = onnx_known_element(target.list, i);
        target.has_rest |= shape[i] && dim_is(shape[i], -1);
    }
    Value resolved = NULL;
    for (int i = 0; i < length; i++) {
        if (!shape[i] && !resolved)
            resolved = resolved_target(&target, length);
        shape[i] = shape[i] ? known_target_entry(&target, i, shape[i]) : SizeFrom(onnx_element(resolved, i));
    }
    return Reshape(target.x, (Dims){shape, length});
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
    if (axes.count > MAX_RANK - rank_of(x))
        fail(node->env, "the result's rank would pass the limit of %d", MAX_RANK);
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

static Value tiled_along(Value x, int axis, Dim repeats)
{
    Graph *graph = x->graph;
    Value apart = InsertAxis(x, axis);
    Value copies = Expand(apart, dims_replace(graph, shape_of(apart), axis, repeats));
    return Reshape(copies, dims_replace(graph, shape_of(x), axis, dim_mul(repeats, dim_of(x, axis))));
}

static Value map_tile(OnnxNode *node)
{
    Value x = onnx_input(node, 0);
    Dims repeats = onnx_sizes(node, onnx_input(node, 1));
    if (repeats.count != rank_of(x))
        fail(node->env, "Tile has %d repeats for an input of rank %d", repeats.count, rank_of(x));
    for (int axis = 0; axis < repeats.count; axis++)
        if (!dim_is(repeats.items[axis], 1))
            x = tiled_along(x, axis, repeats.items[axis]);
    return x;
}

const OnnxOp onnx_shape_ops[] = {
    {"Shape", .map = map_shape},
    {"Size", .map = map_size},
    {"Reshape", .map = map_reshape},
    {"Flatten", .map = map_flatten},
    {"Squeeze", .map = map_squeeze},
    {"Unsqueeze", .map = map_unsqueeze},
    {"Transpose", .map = map_transpose},
    {"Concat", .map = map_concat},
    {"Expand", .map = map_expand},
    {"Tile", .map = map_tile},
    {0},
};
