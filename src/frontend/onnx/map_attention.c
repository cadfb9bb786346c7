/* ONNX's Attention, RotaryEmbedding and Einsum. */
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
    const char *stages[] = {"product", cap_first ? "capped" : "masked", cap_first ? "masked" : "capped",
                            "weights"};
    int64_t stage = onnx_int(node, "qk_matmul_output_mode", 0);
    if (stage < 0 || stage >= COUNT(stages))
        fail(node->env, "'qk_matmul_output_mode' must be from 0 to 3");
    Value q = split_heads(node, onnx_input(node, 0), "q_num_heads"), past = onnx_optional(node, 4);
    Value k = with_past(node, 1, 4), v = with_past(node, 2, 5);
    Values results = build(
        node->graph, "attention", VALUES(q, k, v, attention_mask(node, dim_of(k, 2)), onnx_optional(node, 6)),
        ATTRS(A_FLOAT(onnx_has(node, "scale") ? "scale" : NULL, onnx_float(node, "scale", 0)),
              A_BOOL("causal", onnx_int(node, "is_causal", 0)),
              A_DIM(past ? "past" : NULL, past ? dim_of(past, 2) : NULL),
              A_FLOAT("softcap", onnx_float(node, "softcap", 0)), A_STRING("scores", stages[stage]),
              A_BOOL("cap_first", cap_first), window_side(node, "left_window_size", "before"),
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

static Value map_einsum(OnnxNode *node)
{
    return Op("einsum", onnx_inputs(node), ATTRS(A_STRING("equation", onnx_string(node, "equation", ""))));
}

const OnnxOp onnx_attention_ops[] = {
    {"Attention", .map_many = map_attention,
     .ignored = CHOICES("softmax_precision", "q_num_heads", "kv_num_heads")},
    {"RotaryEmbedding", .map = map_rotary_embedding, .ignored = CHOICES("num_heads")},
    {"Einsum", .map = map_einsum},
    {.name = NULL},
};
