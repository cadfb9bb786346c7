/* The norms that ONNX Runtime's optimiser fuses with the sums and the embeddings before them. */
#include "frontend/onnx/mapping.h"
#include "frontend/onnx/ops/norms.h"

#include <string.h>

/* These norms are over the last axis, and have their own default for epsilon. */
static Value last_axis_norm(const OnnxNode *node, Value x, Value scale, Value shift)
{
    return Op(node->op->core, (Values){(Value[]){x, scale, shift}, shift ? 3 : 2},
              ATTRS(A_INT("begin_norm_axis", -1), A_FLOAT("epsilon", onnx_float(node, "epsilon", 1e-12))));
}

/* The norm of x + skip + bias, and that sum as the fourth output. Only a layer norm has a shift among its
 * inputs. */
static void map_skip_norm(OnnxNode *node)
{
    bool has_shift = strcmp(node->op->core, "layer_norm") == 0;
    Value x = onnx_input(node, 0), bias = onnx_optional(node, has_shift ? 4 : 3);
    Value sum = Add(x, onnx_broadcast_onto(onnx_input(node, 1), x));
    sum = bias ? Add(sum, onnx_broadcast_onto(bias, x)) : sum;
    Value scale = onnx_input(node, 2);
    onnx_set_output(node, 0, last_axis_norm(node, sum, scale, has_shift ? onnx_optional(node, 3) : NULL));
    onnx_set_output(node, 3, sum);
}

enum { QUANTIZED = 1 };

/* The inputs of an embedding norm. */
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
    if (node->op->variant != QUANTIZED)
        return weight;
    int scale = TOKEN_MASK + 1 + input - WORD_TABLE;
    return Op("dequantize", VALUES(weight, onnx_input(node, scale), onnx_optional(node, scale + WEIGHTS)),
              NO_ATTRS);
}

/* The layer norm of the sum of three embeddings. The second output counts the tokens that the mask keeps. */
static void map_embed_norm(OnnxNode *node)
{
    Value words = onnx_input(node, WORDS), segments = onnx_optional(node, SEGMENTS);
    Value positions = node->op->variant == QUANTIZED ? NULL : onnx_optional(node, POSITIONS),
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
    Value scale = onnx_norm_parameter(x, onnx_input(node, SCALE)),
          shift = onnx_norm_parameter(x, onnx_input(node, SHIFT));
    Value y = Op("group_norm", VALUES(x, scale, shift),
                 ATTRS(A_INT("groups", onnx_required_int(node, "groups")), onnx_epsilon(node),
                       A_STRING("data_format", channels_last ? "NHWC" : "NCHW")));
    onnx_set_outputs(node,
                     VALUES(onnx_required_int(node, "activation") ? Op("silu", VALUES(y), NO_ATTRS) : y, x));
}

const OnnxOp onnx_fused_norm_ops[] = {
    {"com.microsoft.SkipLayerNormalization", .map_many = map_skip_norm, .core = "layer_norm"},
    {"com.microsoft.SkipSimplifiedLayerNormalization", .map_many = map_skip_norm, .core = "rms_norm"},
    {"com.microsoft.EmbedLayerNormalization", .map_many = map_embed_norm, .core = "layer_norm",
     .ignored = "mask_index_type"},
    {"com.microsoft.QEmbedLayerNormalization", .map_many = map_embed_norm, .core = "layer_norm",
     .variant = QUANTIZED, .ignored = "mask_index_type"},
    {"com.microsoft.GroupNorm", .map_many = map_fused_group_norm},
    {"com.microsoft.SkipGroupNorm", .map_many = map_fused_group_norm},
    {.name = NULL},
};
