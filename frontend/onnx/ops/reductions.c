/* ONNX's reductions, scans, orderings and losses. */
#include "frontend/onnx/mapping.h"

/* An empty list of axes means all of them, unless `noop_with_empty_axes` is set. */
static Ints reduced_axes(const OnnxNode *node)
{
    int rank = rank_of(onnx_input(node, 0));
    Ints written = onnx_setting(node, "axes", 1);
    bool reduced[MAX_RANK] = {false}, all = !onnx_int(node, "noop_with_empty_axes", 0) && !written.count;
    for (int i = 0; i < written.count; i++)
        reduced[normal_axis(node->graph, written.items[i], rank)] = true;
    int64_t *axes = NEW_ARRAY(node->arena, int64_t, rank);
    int count = 0;
    for (int axis = 0; axis < rank; axis++)
        if (all || reduced[axis])
            axes[count++] = axis;
    return (Ints){axes, count};
}

static bool keeps_dims(const OnnxNode *node)
{
    return onnx_int(node, "keepdims", 1);
}

static Value map_reduce(OnnxNode *node)
{
    return Reduce((Primitive)node->op->variant, onnx_input(node, 0), reduced_axes(node), keeps_dims(node));
}

/* The variant is the order of a norm, or 0. */
static Value map_composite_reduce(OnnxNode *node)
{
    int p = node->op->variant;
    return Op(node->op->core, VALUES(onnx_input(node, 0)),
              ATTRS(A_INTS("axes", reduced_axes(node)), A_BOOL("keepdim", keeps_dims(node)),
                    A_INT(p ? "p" : NULL, p)));
}

static Value map_sum_square(OnnxNode *node)
{
    Value x = onnx_input(node, 0), wide = Widened(x);
    return Cast(Sum(Mul(wide, wide), reduced_axes(node), keeps_dims(node)), dtype_of(x));
}

static Value map_log_sum(OnnxNode *node)
{
    Value x = onnx_input(node, 0), wide = AsFloat(x);
    return Cast(Log(Sum(wide, reduced_axes(node), keeps_dims(node))), dtype_of(x));
}

static Value map_arg_extreme(OnnxNode *node)
{
    Value x = onnx_input(node, 0);
    int axis = onnx_axis(node, 0, rank_of(x));
    bool last = onnx_int(node, "select_last_index", 0);
    Value index = Op(node->op->core, VALUES(last ? Flip(x, axis) : x), ATTRS(A_INT("axis", axis)));
    if (last)
        index = Sub(DimLike(index, dim_add_int(dim_of(x, axis), -1)), index);
    return keeps_dims(node) ? InsertAxis(index, axis) : index;
}

static void map_top_k(OnnxNode *node)
{
    Dim k = node->opset < 10 ? dim_const(node->graph, onnx_required_int(node, "k"))
                             : SizeFrom(onnx_input(node, 1));
    onnx_set_outputs(node, build(node->graph, "top_k", VALUES(onnx_input(node, 0)),
                                 ATTRS(A_DIM("k", k), A_INT("axis", onnx_int(node, "axis", -1)),
                                       A_BOOL("largest", onnx_int(node, "largest", 1)))));
}

static void map_unique(OnnxNode *node)
{
    Value x = onnx_input(node, 0);
    if (!onnx_has(node, "axis"))
        x = Flattened(x);
    onnx_set_outputs(node, build(node->graph, "unique", VALUES(x),
                                 ATTRS(A_INT("axis", onnx_int(node, "axis", 0)),
                                       A_BOOL("sorted", onnx_int(node, "sorted", 1)))));
}

static bool is_constant_fraction(Value x)
{
    if (!x->known.bytes || !dtype_is_float(dtype_of(x)) || !dim_is(element_count(x), 1))
        return false;
    double value = scalar_load(dtype_of(x), x->known.bytes, 0).f;
    return value >= 0 && value <= 1;
}

/* With fixed and valid settings it is the composite, which version 1 of the format has. */
static Value map_non_max_suppression(OnnxNode *node)
{
    Value boxes = onnx_input(node, 0), scores = onnx_input(node, 1), limit = onnx_optional(node, 2),
          overlap = onnx_optional(node, 3), least_score = onnx_optional(node, 4);
    Attr centred = A_BOOL("centred", onnx_int(node, "center_point_box", 0));
    overlap = overlap ? overlap : Like(boxes, 0);
    limit = limit ? limit : Number(node->graph, I64, 0);
    require_integers(limit, "max_output_boxes_per_class");
    int64_t fixed;
    if (is_constant_int(limit, &fixed) && is_constant_fraction(overlap))
        return Op("non_max_suppression", VALUES(boxes, scores, overlap, least_score),
                  ATTRS(A_INT("limit", MAX(fixed, 0)), centred));
    return Op("suppress_boxes", VALUES(boxes, scores, Cast(limit, I64), overlap, least_score),
              ATTRS(centred));
}

static Value map_cumulate(OnnxNode *node)
{
    Ints axis = onnx_setting(node, "axis", 1);
    if (axis.count != 1)
        fail(node->env, "the axis must be one integer");
    return Op("cumulate", VALUES(onnx_input(node, 0)),
              ATTRS(A_INT("axis", axis.items[0]),
                    A_STRING("reduction", node->op->variant == PRIM_CUMSUM ? "add" : "mul"),
                    A_BOOL("exclusive", onnx_int(node, "exclusive", 0)),
                    A_BOOL("reverse", onnx_int(node, "reverse", 0))));
}

static Value loss_of(const OnnxNode *node, Value log_probabilities)
{
    return Op("nll_loss", VALUES(log_probabilities, onnx_input(node, 1), onnx_optional(node, 2)),
              ATTRS(A_STRING("reduction", onnx_string(node, "reduction", "mean")),
                    A_INT(onnx_has(node, "ignore_index") ? "ignore_index" : NULL,
                          onnx_int(node, "ignore_index", 0))));
}

static Value map_nll_loss(OnnxNode *node)
{
    return loss_of(node, onnx_input(node, 0));
}

static void map_cross_entropy(OnnxNode *node)
{
    Value log_probabilities = Op("log_softmax", VALUES(onnx_input(node, 0)), ATTRS(A_INT("axis", 1)));
    onnx_set_output(node, 0, loss_of(node, log_probabilities));
    onnx_set_output(node, 1, log_probabilities);
}

const OnnxOp onnx_reduction_ops[] = {
    {"ReduceSum", map_reduce, .variant = PRIM_SUM, .axes_input = 1},
    {"ReduceMean", map_reduce, .variant = PRIM_MEAN, .axes_input = 1},
    {"ReduceProd", map_reduce, .variant = PRIM_PROD, .axes_input = 1},
    {"ReduceMax", map_reduce, .variant = PRIM_REDUCE_MAX, .axes_input = 1},
    {"ReduceMin", map_reduce, .variant = PRIM_REDUCE_MIN, .axes_input = 1},
    {"ReduceL1", map_composite_reduce, .core = "lp_norm", .variant = 1, .axes_input = 1},
    {"ReduceL2", map_composite_reduce, .core = "lp_norm", .variant = 2, .axes_input = 1},
    {"ReduceLogSumExp", map_composite_reduce, .core = "log_sum_exp", .axes_input = 1},
    {"ReduceSumSquare", .map = map_sum_square, .axes_input = 1},
    {"ReduceLogSum", .map = map_log_sum, .axes_input = 1},
    {"ArgMax", map_arg_extreme, .core = "argmax"},
    {"ArgMin", map_arg_extreme, .core = "argmin"},
    {"TopK", .map_many = map_top_k, .ignored = "sorted"},
    {"Unique", .map_many = map_unique},
    {"NonMaxSuppression", .map = map_non_max_suppression},
    {"CumSum", map_cumulate, .variant = PRIM_CUMSUM, .axes_input = 1},
    {"CumProd", map_cumulate, .variant = PRIM_CUMPROD, .axes_input = 1},
    {"NegativeLogLikelihoodLoss", .map = map_nll_loss},
    {"SoftmaxCrossEntropyLoss", .map_many = map_cross_entropy},
    {"Det", onnx_map_directly, .core = "determinant"},
    {.name = NULL},
};
