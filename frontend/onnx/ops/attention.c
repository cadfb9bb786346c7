#include "frontend/onnx/ops/attention.h"

#include <math.h>

Value SplitHeads(Value x, Dim heads)
{
    require_rank(x, 3, 3, "an input with heads side by side");
    Dims shape = DIMS(dim_of(x, 0), dim_of(x, 1), heads, require_quotient(x->graph, dim_of(x, 2), heads));
    return MoveAxis(Reshape(x, shape), 2, 1);
}

Value JoinHeads(Value x)
{
    return Reshape(MoveAxis(x, 1, 2), DIMS(dim_of(x, 0), dim_of(x, 2), dim_mul(dim_of(x, 1), dim_of(x, 3))));
}

Value onnx_split_heads(const OnnxNode *node, Value x, const char *count_name)
{
    require_rank(x, 3, 4, "an input with heads");
    return rank_of(x) == 4 ? x : SplitHeads(x, dim_const(node->graph, onnx_required_int(node, count_name)));
}

/* Back to the rank of the node's first input. */
static Value join_heads(const OnnxNode *node, Value y)
{
    return rank_of(onnx_input(node, 0)) == 4 ? y : JoinHeads(y);
}

static Value with_past(const OnnxNode *node, int input, int past_input)
{
    Value present = onnx_split_heads(node, onnx_input(node, input), "kv_num_heads"),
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

static void map_attention(OnnxNode *node)
{
    static const char *const score_forms[] = {"product", "capped", "masked", "weights"};
    int64_t form = onnx_int(node, "qk_matmul_output_mode", 0);
    if (form < 0 || form >= COUNT(score_forms))
        fail(node->env, "'qk_matmul_output_mode' must be from 0 to 3");
    Value q = onnx_split_heads(node, onnx_input(node, 0), "q_num_heads"), past = onnx_optional(node, 4);
    Value k = with_past(node, 1, 4), v = with_past(node, 2, 5);
    Values results = build(
        node->graph, "attention", VALUES(q, k, v, attention_mask(node, dim_of(k, 2)), onnx_optional(node, 6)),
        ATTRS(A_FLOAT(onnx_has(node, "scale") ? "scale" : NULL, onnx_float(node, "scale", 0)),
              A_BOOL("causal", onnx_int(node, "is_causal", 0)),
              A_DIM(past ? "past" : NULL, past ? dim_of(past, 2) : NULL),
              A_FLOAT("softcap", MAX(onnx_float(node, "softcap", 0), 0)),
              A_STRING("scores", score_forms[form]), window_side(node, "left_window_size", "before"),
              window_side(node, "right_window_size", "after")));
    onnx_set_outputs(node, VALUES(join_heads(node, results.items[0]), k, v, results.items[1]));
}

/* [batch, 1, sequence, pairs] */
static Value rotation_table(Value table, Value positions)
{
    table = positions ? Gather(table, positions, 0) : table;
    require_rank(table, 3, 3, "a table of rotations, at its positions,");
    return InsertAxis(table, 1);
}

Value Rotated(Value x, Value cosines, Value sines, Value positions, bool interleaved)
{
    Value cosine = rotation_table(cosines, positions), sine = rotation_table(sines, positions);
    return Op("rotary_embedding", VALUES(x, cosine, sine), ATTRS(A_BOOL("interleaved", interleaved)));
}

/* The sines are the input after the cosines. */
static Value rotated_input(const OnnxNode *node, Value x, int cosine_input, Value positions)
{
    Value cosines = onnx_input(node, cosine_input), sines = onnx_input(node, cosine_input + 1);
    int64_t written = onnx_int(node, "rotary_embedding_dim", 0);
    require_equal(node->graph, dim_mul_int(dim_of(cosines, -1), 2),
                  written ? dim_const(node->graph, written) : dim_of(x, 3),
                  "a table needs one angle for each pair of features");
    return join_heads(node, Rotated(x, cosines, sines, positions, onnx_int(node, "interleaved", 0)));
}

static Value map_rotary_embedding(OnnxNode *node)
{
    Value x = onnx_split_heads(node, onnx_input(node, 0), "num_heads");
    return rotated_input(node, x, 1, onnx_optional(node, 3));
}

/* Without `num_heads`, the tables give the size of a head. A single position is that of the first token. */
static Value map_contributed_rotary(OnnxNode *node)
{
    Graph *graph = node->graph;
    Value x = onnx_input(node, 0), positions = onnx_input(node, 1);
    if (rank_of(x) == 3 && onnx_int(node, "num_heads", 0) == 0)
        x = SplitHeads(
            x, require_quotient(graph, dim_of(x, 2), dim_mul_int(dim_of(onnx_input(node, 2), -1), 2)));
    x = onnx_split_heads(node, x, "num_heads");
    if (rank_of(positions) < 2)
        positions = InsertAxis(Add(Iota(graph, dim_of(x, 2)), Cast(Reshape(positions, NO_DIMS), I64)), 0);
    return rotated_input(node, x, 2, positions);
}

const OnnxOp onnx_attention_ops[] = {
    {"Attention", .map_many = map_attention, .ignored = "softmax_precision q_num_heads kv_num_heads"},
    {"RotaryEmbedding", .map = map_rotary_embedding, .ignored = "num_heads"},
    {"com.microsoft.RotaryEmbedding", map_contributed_rotary,
     .ignored = "num_heads scale is_packed_batching"},
    {.name = NULL},
};
