/* ONNX's Attention and RotaryEmbedding, and ONNX Runtime's own forms of attention. */
#include "frontend/onnx/mapping.h"

#include <math.h>

/* [batch, heads, sequence, features], from that or from [batch, sequence, heads * features]. */
static Value split_heads(const OnnxNode *node, Value x, const char *count_name)
{
    require_rank(x, 3, 4, "an input with heads");
    if (rank_of(x) == 4)
        return x;
    Dim heads = dim_const(node->graph, onnx_required_int(node, count_name));
    Dims shape = DIMS(dim_of(x, 0), dim_of(x, 1), heads, require_quotient(node->graph, dim_of(x, 2), heads));
    return MoveAxis(Reshape(x, shape), 2, 1);
}

/* Back to the rank of the node's first input. */
static Value join_heads(const OnnxNode *node, Value y)
{
    if (rank_of(onnx_input(node, 0)) == 4)
        return y;
    return Reshape(MoveAxis(y, 1, 2), DIMS(dim_of(y, 0), dim_of(y, 2), dim_mul(dim_of(y, 1), dim_of(y, 3))));
}

static Value with_past(const OnnxNode *node, int input, int past_input)
{
    Value present = split_heads(node, onnx_input(node, input), "kv_num_heads"),
          past = onnx_optional(node, past_input);
    return past ? Concat(VALUES(past, present), 2) : present;
}

/* From opset 24 a mask may stop short of the last keys, and then hides them. */
static Value attention_mask(const OnnxNode *node, Dim keys)
{
    Value mask = onnx_optional(node, 3);
    if (!mask || node->opset < 24 || facts_equal(node->graph->facts, dim_of(mask, -1), keys))
        return mask;
    int last = rank_of(mask) - 1;
    Dim missing = dim_sub(keys, dim_of(mask, last));
    require(node->graph, pred_at_least(missing, 0), "the mask must not be longer than the keys");
    Dims shape = dims_replace(node->graph, shape_of(mask), last, missing);
    return Concat(
        VALUES(mask, Full(node->graph, dtype_of(mask), shape, dtype_of(mask) == BOOL ? 0 : -INFINITY)), last);
}

static Attr window_side(const OnnxNode *node, const char *onnx_name, const char *name)
{
    int64_t size = onnx_int(node, onnx_name, -1);
    return (Attr)A_INT(size >= 0 ? name : NULL, size);
}

/* Opsets 23 and 24 were published with the cap after the mask, and opset 25 with the cap before it. */
static void map_attention(OnnxNode *node)
{
    bool cap_first = node->opset >= 25;
    const char *score_forms[] = {"product", cap_first ? "capped" : "masked", cap_first ? "masked" : "capped",
                                 "weights"};
    int64_t form = onnx_int(node, "qk_matmul_output_mode", 0);
    if (form < 0 || form >= COUNT(score_forms))
        fail(node->env, "'qk_matmul_output_mode' must be from 0 to 3");
    Value q = split_heads(node, onnx_input(node, 0), "q_num_heads"), past = onnx_optional(node, 4);
    Value k = with_past(node, 1, 4), v = with_past(node, 2, 5);
    Values results = build(
        node->graph, "attention", VALUES(q, k, v, attention_mask(node, dim_of(k, 2)), onnx_optional(node, 6)),
        ATTRS(A_FLOAT(onnx_has(node, "scale") ? "scale" : NULL, onnx_float(node, "scale", 0)),
              A_BOOL("causal", onnx_int(node, "is_causal", 0)),
              A_DIM(past ? "past" : NULL, past ? dim_of(past, 2) : NULL),
              A_FLOAT("softcap", MAX(onnx_float(node, "softcap", 0), 0)),
              A_STRING("scores", score_forms[form]), A_BOOL("cap_first", cap_first),
              window_side(node, "left_window_size", "before"),
              window_side(node, "right_window_size", "after")));
    onnx_set_outputs(node, VALUES(join_heads(node, results.items[0]), k, v, results.items[1]));
}

/* [batch, 1, sequence, pairs] */
static Value rotation_table(const OnnxNode *node, int input, Dim turned)
{
    Value table = onnx_input(node, input), positions = onnx_optional(node, 3);
    table = positions ? Gather(table, positions, 0) : table;
    require_rank(table, 3, 3, "a table of rotations, at its positions,");
    require_equal(node->graph, dim_mul_int(dim_of(table, 2), 2), turned,
                  "a table needs one angle for each pair of features");
    return InsertAxis(table, 1);
}

static Value map_rotary_embedding(OnnxNode *node)
{
    Value x = split_heads(node, onnx_input(node, 0), "num_heads");
    int64_t written = onnx_int(node, "rotary_embedding_dim", 0);
    Dim turned = written ? dim_const(node->graph, written) : dim_of(x, 3);
    Value cosine = rotation_table(node, 1, turned), sine = rotation_table(node, 2, turned);
    return join_heads(node, Op("rotary_embedding", VALUES(x, cosine, sine),
                               ATTRS(A_BOOL("interleaved", onnx_int(node, "interleaved", 0)))));
}

/* ONNX Runtime adds a large negative number to the score of a hidden key. Its mask is a length for each row
 * of the batch, or flags as [batch, keys] or [batch, queries, keys]. */
static Value mask_as_bias(const OnnxNode *node, Value mask, Value k)
{
    Value zero = Like(k, 0), hidden = Like(k, onnx_float(node, "mask_filter_value", -10000));
    if (!mask)
        return NULL;
    if (rank_of(mask) > 3 ||
        (rank_of(mask) == 1 && !facts_equal(node->graph->facts, dim_of(mask, 0), dim_of(k, 0))))
        fail_unsupported(node->env, "with a mask of type %s", type_string(node->arena, mask->type));
    Value seen = rank_of(mask) == 1 ? Less(Iota(node->graph, dim_of(k, 2)), InsertAxis(Cast(mask, I64), 1))
                                    : Less(Like(mask, 0), mask);
    while (rank_of(seen) < 4)
        seen = InsertAxis(seen, 1);
    return Where(seen, zero, hidden);
}

/* q, k and v are [batch, sequence, heads * features]. The bias of the scores is the sixth input. */
static Value attend_with_heads(const OnnxNode *node, Value *qkv, Value mask)
{
    for (int i = 0; i < 3; i++)
        qkv[i] = split_heads(node, qkv[i], "num_heads");
    Value hiding = mask_as_bias(node, mask, qkv[1]), bias = onnx_optional(node, 5);
    bias = hiding && bias ? Add(hiding, bias) : hiding ? hiding : bias;
    double scale = onnx_float(node, "scale", 0);
    bool causal = onnx_int(node, "unidirectional", 0);
    if (causal && !facts_equal(node->graph->facts, dim_of(qkv[0], 2), dim_of(qkv[1], 2)))
        fail_unsupported(node->env, "that is unidirectional over another sequence");
    return join_heads(node, Op("attention", VALUES(qkv[0], qkv[1], qkv[2], bias),
                               ATTRS(A_FLOAT(scale != 0 ? "scale" : NULL, scale), A_BOOL("causal", causal))));
}

/* One product gives q, k and v side by side. */
static Value map_projected_attention(OnnxNode *node)
{
    if (onnx_int(node, "do_rotary", 0) || onnx_int(node, "past_present_share_buffer", 0))
        fail_unsupported(node->env, "with rotations or a shared cache");
    Value x = onnx_input(node, 0), bias = onnx_optional(node, 2);
    require_rank(x, 3, 3, "the input");
    Value all = MatMul(x, onnx_input(node, 1));
    all = bias ? Add(all, onnx_broadcast_onto(bias, all)) : all;
    Dim third = dim_floordiv_int(dim_of(all, -1), 3);
    Dims widths = dims_from_ints(node->graph, onnx_ints(node, "qkv_hidden_sizes"));
    if (widths.count && widths.count != 3)
        fail(node->env, "'qkv_hidden_sizes' needs 3 entries, and has %d", widths.count);
    return attend_with_heads(node, SplitInto(all, 2, widths.count ? widths : DIMS(third, third, third)),
                             onnx_optional(node, 3));
}

/* The fourth input holds the biases of q, k and v side by side. */
static Value map_multi_head_attention(OnnxNode *node)
{
    Value qkv[3], bias = onnx_optional(node, 3);
    Dim widths[3];
    for (int i = 0; i < 3; i++) {
        qkv[i] = i ? onnx_optional(node, i) : onnx_input(node, 0);
        if (!qkv[i] || rank_of(qkv[i]) != 3)
            fail_unsupported(node->env, "whose query, key and value are packed, or have their heads apart");
        widths[i] = dim_of(qkv[i], 2);
    }
    const Value *biases =
        bias ? SplitInto(Reshape(bias, DIMS(element_count(bias))), 0, (Dims){widths, 3}) : NULL;
    for (int i = 0; biases && i < 3; i++)
        qkv[i] = Add(qkv[i], biases[i]);
    Value mask = onnx_optional(node, 4);
    Dim batch = dim_of(qkv[0], 0), keys = dim_of(qkv[1], 1);
    if (mask && (rank_of(mask) == 2 || rank_of(mask) == 3))
        require_shape(mask, rank_of(mask) == 2 ? DIMS(batch, keys) : DIMS(batch, dim_of(qkv[0], 1), keys),
                      "the mask");
    return attend_with_heads(node, qkv, mask);
}

const OnnxOp onnx_attention_ops[] = {
    {"Attention", .map_many = map_attention,
     .ignored = CHOICES("softmax_precision", "q_num_heads", "kv_num_heads")},
    {"RotaryEmbedding", .map = map_rotary_embedding, .ignored = CHOICES("num_heads")},
    {"com.microsoft.Attention", map_projected_attention, .ignored = CHOICES("rotary_embedding_dim")},
    {"com.microsoft.MultiHeadAttention", .map = map_multi_head_attention},
    {.name = NULL},
};
