/* The norms and the softmaxes, as dimc's own composites. The specification's function bodies are not
 * followed, since they compute the variance as E[x²] - E[x]². */
#include "frontend/onnx/mapping.h"

static Attr epsilon_of(const OnnxNode *node)
{
    return (Attr)A_FLOAT("epsilon", onnx_float(node, "epsilon", 1e-5));
}

/* ONNX lets a parameter have any float type. */
static Value parameter_for(Value x, Value parameter)
{
    return !parameter || dtype_of(parameter) == dtype_of(x) ? parameter
                                                            : Cast(parameter, dtype_widened(dtype_of(x)));
}

static Value flattened_from(Value x, int axis)
{
    Dim rest = dim_product(x->graph->pool, dims_between(x, axis, rank_of(x)));
    return Reshape(x, dims_join(x->graph, dims_between(x, 0, axis), DIMS(rest)));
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
        in[i] = parameter_for(x, flat ? flattened_from(in[i], i == X) : in[i]);
    bool training = is_training(node);
    Values results =
        build(node->graph, "batch_norm", VALUES(in[X], in[MEAN], in[VARIANCE], in[SCALE], in[BIAS]),
              ATTRS(A_BOOL("is_test", !training), epsilon_of(node),
                    A_FLOAT(training ? "momentum" : NULL, onnx_float(node, "momentum", 0.9))));
    onnx_set_output(node, 0, Reshape(results.items[0], shape_of(x)));
    for (int i = 1; i < results.count; i++)
        if (onnx_wants(node, i))
            onnx_set_output(node, i, Cast(results.items[i], dtype_of(onnx_input(node, MEAN))));
}

static Value map_instance_norm(OnnxNode *node)
{
    Value x = onnx_input(node, 0), scale = onnx_input(node, 1), bias = onnx_input(node, 2);
    return Op("instance_norm", VALUES(x, scale, bias), ATTRS(epsilon_of(node)));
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
    return Op("group_norm", VALUES(x, scale, bias), ATTRS(A_INT("groups", groups), epsilon_of(node)));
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
    Value x = onnx_input(node, 0), scale = parameter_for(x, onnx_input(node, 1));
    Attrs attrs = ATTRS(A_INT("begin_norm_axis", axis), epsilon_of(node));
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
    Values results = row_norm(node, axis, parameter_for(x, onnx_optional(node, 2)));
    onnx_set_output(node, 0, results.items[0]);
    if (onnx_wants(node, 1))
        onnx_set_output(node, 1, saved_statistic(node, results.items[1], rank));
    if (onnx_wants(node, 2)) {
        Value inv_std = InverseDeviation(results.items[2], epsilon_of(node).real);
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
    Value rows = node->opset < 13 ? flattened_from(x, axis) : x;
    return Reshape(Op(node->op->core, VALUES(rows), ATTRS(A_INT("axis", axis))), shape_of(x));
}

/* ONNX Runtime's fused norms are over the last axis, and have their own default. */
static Value last_axis_norm(const OnnxNode *node, Value x, Value scale, Value shift)
{
    return Op(node->op->core, (Values){(Value[]){x, scale, shift}, shift ? 3 : 2},
              ATTRS(A_INT("begin_norm_axis", -1), A_FLOAT("epsilon", onnx_float(node, "epsilon", 1e-12))));
}

/* The norm of x + skip + bias. That sum is the fourth output. Only a layer norm has a shift, before the bias.
 */
static void map_skip_norm(OnnxNode *node)
{
    bool has_shift = node->op->variant;
    Value x = onnx_input(node, 0), bias = onnx_optional(node, has_shift ? 4 : 3);
    Value sum = Add(x, onnx_broadcast_onto(onnx_input(node, 1), x));
    sum = bias ? Add(sum, onnx_broadcast_onto(bias, x)) : sum;
    Value scale = onnx_input(node, 2);
    onnx_set_output(node, 0, last_axis_norm(node, sum, scale, has_shift ? onnx_optional(node, 3) : NULL));
    onnx_set_output(node, 3, sum);
}

enum {
    WORDS,
    SEGMENTS,
    WORD_TABLE,
    POSITION_TABLE,
    SEGMENT_TABLE,
    EMBED_SCALE,
    EMBED_SHIFT,
    TOKEN_MASK,
    POSITIONS
};

/* One of the five weights of an embedding norm, or its rows at `index`. The quantised form of the op has
 * their five scales, and then their zero points, after the mask. */
static Value embedding_weight(const OnnxNode *node, int input, Value index)
{
    enum { WEIGHTS = TOKEN_MASK - WORD_TABLE };
    Value weight = index ? Gather(onnx_input(node, input), index, 0) : onnx_input(node, input);
    if (!node->op->variant)
        return weight;
    int scale = TOKEN_MASK + 1 + input - WORD_TABLE;
    return Op("dequantize", VALUES(weight, onnx_input(node, scale), onnx_optional(node, scale + WEIGHTS)),
              NO_ATTRS);
}

/* The layer norm of the sum of three embeddings. The second output counts the tokens that the mask keeps. */
static void map_embed_norm(OnnxNode *node)
{
    Value words = onnx_input(node, WORDS), segments = onnx_optional(node, SEGMENTS);
    Value positions = node->op->variant ? NULL : onnx_optional(node, POSITIONS),
          mask = onnx_optional(node, TOKEN_MASK);
    require_rank(words, 2, 2, "input_ids");
    positions = positions ? onnx_broadcast_onto(positions, words) : Iota(node->graph, dim_of(words, 1));
    Value sum = embedding_weight(node, WORD_TABLE, words);
    sum = Add(sum, embedding_weight(node, POSITION_TABLE, positions));
    if (segments) {
        require_shape(segments, shape_of(words), "segment_ids");
        sum = Add(sum, embedding_weight(node, SEGMENT_TABLE, segments));
    }
    Value kept = mask ? Cast(Equal(mask, Like(mask, 1)), I32) : Full(node->graph, I32, shape_of(words), 0);
    require_shape(kept, shape_of(words), "mask");
    Value scale = embedding_weight(node, EMBED_SCALE, NULL),
          y = last_axis_norm(node, sum, scale, embedding_weight(node, EMBED_SHIFT, NULL));
    onnx_set_outputs(node, VALUES(y, Sum(kept, INTS(1), false), sum));
}

/* A group norm of an image, and SiLU if `activation` is 1. The skip form takes the norm of x + skip + bias,
 * and gives that sum too. A skip of rank 2 is [batch, channels]. */
static void map_fused_group_norm(OnnxNode *node)
{
    enum { X, SCALE, SHIFT, SKIP, BIAS };
    bool channels_last = onnx_int(node, "channels_last", 1);
    Value x = onnx_input(node, X), skip = onnx_optional(node, SKIP), bias = onnx_optional(node, BIAS);
    require_rank(x, 4, 4, "X");
    while (skip && rank_of(skip) < 4)
        skip = InsertAxis(skip, channels_last ? 1 : -1);
    x = skip ? Add(x, onnx_broadcast_onto(skip, x)) : x;
    x = bias ? Add(x, onnx_broadcast_onto(Along(bias, 4, channels_last ? 3 : 1), x)) : x;
    Value scale = parameter_for(x, onnx_input(node, SCALE)),
          shift = parameter_for(x, onnx_input(node, SHIFT));
    Value y = Op("group_norm", VALUES(x, scale, shift),
                 ATTRS(A_INT("groups", onnx_required_int(node, "groups")), epsilon_of(node),
                       A_STRING("data_format", channels_last ? "NHWC" : "NCHW")));
    onnx_set_outputs(node,
                     VALUES(onnx_required_int(node, "activation") ? Op("silu", VALUES(y), NO_ATTRS) : y, x));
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
    {"com.microsoft.SkipLayerNormalization", .map_many = map_skip_norm, .core = "layer_norm",
     .variant = true},
    {"com.microsoft.SkipSimplifiedLayerNormalization", .map_many = map_skip_norm, .core = "rms_norm"},
    {"com.microsoft.EmbedLayerNormalization", .map_many = map_embed_norm, .core = "layer_norm",
     .ignored = "mask_index_type"},
    {"com.microsoft.QEmbedLayerNormalization", .map_many = map_embed_norm, .core = "layer_norm",
     .variant = true, .ignored = "mask_index_type"},
    {"com.microsoft.GroupNorm", .map_many = map_fused_group_norm},
    {"com.microsoft.SkipGroupNorm", .map_many = map_fused_group_norm},
    {.name = NULL},
};
