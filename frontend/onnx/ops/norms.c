/* The norms and the softmaxes, as dimc's own composites. The specification's function bodies are not
 * followed, since they compute the variance as E[x²] - E[x]². */
#include "frontend/onnx/ops/norms.h"

#include "frontend/onnx/mapping.h"

Attr onnx_epsilon(const OnnxNode *node)
{
    return (Attr)A_FLOAT("epsilon", onnx_float(node, "epsilon", 1e-5));
}

Value onnx_norm_parameter(Value x, Value parameter)
{
    return !parameter || dtype_of(parameter) == dtype_of(x) ? parameter
                                                            : Cast(parameter, dtype_widened(dtype_of(x)));
}

static bool is_training(const OnnxNode *node)
{
    if (node->opset >= 14)
        return onnx_int(node, "training_mode", 0);
    return node->opset < 7 ? !onnx_int(node, "is_test", 0) : onnx_wants(node, 1);
}

static void map_batch_norm(OnnxNode *node)
{
    enum { X, SCALE, BIAS, MEAN, VARIANCE, INPUT_COUNT };
    Value in[INPUT_COUNT];
    for (int i = 0; i < INPUT_COUNT; i++)
        in[i] = onnx_input(node, i);
    Value x = in[X];
    require_rank(x, 1, MAX_RANK, "X");
    /* With spatial = 0, each position is a channel of its own. */
    bool flat = !onnx_int(node, "spatial", 1) || rank_of(x) == 1;
    for (int i = 0; i < INPUT_COUNT; i++)
        in[i] = onnx_norm_parameter(x, flat ? MergeAxes(in[i], i == X, rank_of(in[i])) : in[i]);
    bool training = is_training(node);
    Values results =
        build(node->graph, "batch_norm", VALUES(in[X], in[MEAN], in[VARIANCE], in[SCALE], in[BIAS]),
              ATTRS(A_BOOL("is_test", !training), onnx_epsilon(node),
                    A_FLOAT(training ? "momentum" : NULL, onnx_float(node, "momentum", 0.9))));
    onnx_set_output(node, 0, Reshape(results.items[0], shape_of(x)));
    for (int i = 1; i < results.count; i++)
        if (onnx_wants(node, i))
            onnx_set_output(node, i, Cast(results.items[i], dtype_of(onnx_input(node, MEAN))));
}

static Value map_instance_norm(OnnxNode *node)
{
    Value x = onnx_input(node, 0), scale = onnx_input(node, 1), bias = onnx_input(node, 2);
    return Op("instance_norm", VALUES(x, scale, bias), ATTRS(onnx_epsilon(node)));
}

/* Before opset 21, the scale and the bias hold one value a group. */
static Value per_channel(const OnnxNode *node, int input, Dim channels, int64_t groups)
{
    Value parameter = onnx_input(node, input);
    if (node->opset >= 21)
        return parameter;
    Dim count = dim_const(node->graph, groups), members = require_quotient(node->graph, channels, count);
    require_shape(parameter, DIMS(count), input == 1 ? "scale" : "bias");
    return Reshape(Expand(InsertAxis(parameter, 1), DIMS(count, members)), DIMS(channels));
}

static Value map_group_norm(OnnxNode *node)
{
    Value x = onnx_input(node, 0);
    int64_t groups = onnx_required_int(node, "num_groups");
    Value scale = per_channel(node, 1, dim_of(x, 1), groups),
          bias = per_channel(node, 2, dim_of(x, 1), groups);
    return Op("group_norm", VALUES(x, scale, bias), ATTRS(A_INT("groups", groups), onnx_epsilon(node)));
}

/* Whether a parameter has one value for each normalised position. ONNX lets it broadcast to x in any way. */
static bool spans_row(Value parameter, Value x, int axis)
{
    if (!parameter)
        return true;
    bool spans = rank_of(parameter) == rank_of(x) - axis;
    for (int i = 0; spans && i < rank_of(parameter); i++) {
        Dim size = dim_of(parameter, i);
        spans = size == dim_of(x, axis + i) || (dim_is_constant(size) && !dim_is(size, 1));
    }
    return spans;
}

/* The results of layer_norm or rms_norm, with y scaled and shifted. */
static Values row_norm(const OnnxNode *node, int axis, Value bias)
{
    Value x = onnx_input(node, 0), scale = onnx_norm_parameter(x, onnx_input(node, 1));
    Attrs attrs = ATTRS(A_INT("begin_norm_axis", axis), onnx_epsilon(node));
    if (spans_row(scale, x, axis) && spans_row(bias, x, axis))
        return build(node->graph, node->op->core, (Values){(Value[]){x, scale, bias}, bias ? 3 : 2}, attrs);
    Values plain = build(node->graph, node->op->core, VALUES(Widened(x)), attrs);
    Value *results = COPY_ARRAY(node->arena, Value, plain.items, plain.count);
    Value y = Mul(results[0], onnx_broadcast_onto(Widened(scale), x));
    results[0] = Cast(bias ? Add(y, onnx_broadcast_onto(Widened(bias), x)) : y, dtype_of(x));
    return (Values){results, plain.count};
}

/* ONNX keeps the normalised axes in a statistic, with size 1. */
static Value saved_statistic(const OnnxNode *node, Value statistic, int rank)
{
    while (rank_of(statistic) < rank)
        statistic = InsertAxis(statistic, -1);
    return Cast(statistic, onnx_dtype(node, "stash_type", F32));
}

static void map_layer_norm(OnnxNode *node)
{
    Value x = onnx_input(node, 0);
    int rank = rank_of(x), axis = onnx_axis(node, -1, rank);
    Values results = row_norm(node, axis, onnx_norm_parameter(x, onnx_optional(node, 2)));
    onnx_set_output(node, 0, results.items[0]);
    if (onnx_wants(node, 1))
        onnx_set_output(node, 1, saved_statistic(node, results.items[1], rank));
    if (onnx_wants(node, 2)) {
        Value inv_std = InverseDeviation(results.items[2], onnx_epsilon(node).real);
        onnx_set_output(node, 2, saved_statistic(node, inv_std, rank));
    }
}

static Value map_rms_norm(OnnxNode *node)
{
    Value y = row_norm(node, onnx_axis(node, -1, rank_of(onnx_input(node, 0))), NULL).items[0];
    return Cast(y, dtype_of(onnx_input(node, 1)));
}

static Value map_lp_normalization(OnnxNode *node)
{
    return Op("lp_normalize", VALUES(onnx_input(node, 0)),
              ATTRS(A_INT("axis", onnx_int(node, "axis", -1)), A_INT("p", onnx_int(node, "p", 2))));
}

static Value map_mean_variance_normalization(OnnxNode *node)
{
    Ints axes = onnx_has(node, "axes") ? onnx_ints(node, "axes") : INTS(0, 2, 3);
    return Op("standardize", VALUES(onnx_input(node, 0)),
              ATTRS(A_INTS(axes.count ? "axes" : NULL, axes),
                    A_FLOAT("epsilon", onnx_float(node, "epsilon", 1e-9))));
}

static Value map_lrn(OnnxNode *node)
{
    return Op("local_response_norm", VALUES(onnx_input(node, 0)),
              ATTRS(A_INT("size", onnx_required_int(node, "size")),
                    A_FLOAT("alpha", onnx_float(node, "alpha", 1e-4)),
                    A_FLOAT("beta", onnx_float(node, "beta", 0.75)),
                    A_FLOAT("bias", onnx_float(node, "bias", 1))));
}

/* Before opset 13, all the axes from `axis` on count as one. */
static Value map_softmax(OnnxNode *node)
{
    Value x = onnx_input(node, 0);
    int axis = onnx_axis(node, node->opset < 13 ? 1 : -1, rank_of(x));
    Value rows = node->opset < 13 ? MergeAxes(x, axis, rank_of(x)) : x;
    return Reshape(Op(node->op->core, VALUES(rows), ATTRS(A_INT("axis", axis))), shape_of(x));
}

const OnnxOp onnx_norm_ops[] = {
    {"BatchNormalization", .map_many = map_batch_norm},
    {"InstanceNormalization", .map = map_instance_norm},
    {"GroupNormalization", .map = map_group_norm, .ignored = "stash_type"},
    {"LayerNormalization", .map_many = map_layer_norm, .core = "layer_norm", .ignored = "stash_type"},
    {"RMSNormalization", map_rms_norm, .core = "rms_norm", .ignored = "stash_type"},
    {"SimplifiedLayerNormalization", map_rms_norm, .core = "rms_norm", .ignored = "stash_type"},
    {"LpNormalization", .map = map_lp_normalization},
    {"MeanVarianceNormalization", .map = map_mean_variance_normalization},
    {"LRN", .map = map_lrn},
    {"Softmax", map_softmax, .core = "softmax"},
    {"LogSoftmax", map_softmax, .core = "log_softmax"},
    {"Hardmax", map_softmax, .core = "hardmax"},
    {.name = NULL},
};
