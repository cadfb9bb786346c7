/* The attention ops that ONNX Runtime's optimiser writes: Attention, QAttention and MultiHeadAttention. */
#include "frontend/onnx/ops/attention.h"
#include "frontend/onnx/ops/quantization.h"

enum { Q, K, V };

/* The operands of one op, with their heads apart. All but `qkv` may be NULL. */
typedef struct AttentionOperands {
    Value qkv[3];
    Value past[3]; /* for K and V */
    Value mask, bias;
} AttentionOperands;

/* A vector holds the end of the keys for each row of the batch, and after those it may hold their starts. */
static Value keys_in_range(const OnnxNode *node, Value bounds, Dim batch, Dim keys)
{
    Graph *graph = node->graph;
    Value key = Iota(graph, keys), column = InsertAxis(Cast(bounds, I64), 1);
    if (facts_equal(graph->facts, dim_of(bounds, 0), dim_mul_int(batch, 2))) {
        const Value *halves = SplitInto(column, 0, DIMS(batch, batch));
        return And(Less(key, halves[0]), LessEqual(halves[1], key));
    }
    assume(graph, pred_eq(dim_of(bounds, 0), batch),
           "a vector as a mask holds one length for each row of the batch");
    return Less(key, column);
}

/* ONNX Runtime adds a large negative number to the score of a hidden key. Its mask is a vector of bounds, or
 * flags as [batch, keys] or [batch, queries, keys]. */
static Value mask_as_bias(const OnnxNode *node, Value mask, Value k)
{
    Value zero = Like(k, 0), hidden = Like(k, onnx_float(node, "mask_filter_value", -10000));
    if (!mask)
        return NULL;
    if (rank_of(mask) > 3)
        fail_unsupported(node->env, "with a mask of type %s", type_string(node->arena, mask->type));
    Value seen = rank_of(mask) == 1 ? keys_in_range(node, mask, dim_of(k, 0), dim_of(k, 2))
                                    : Less(Like(mask, 0), mask);
    while (rank_of(seen) < 4)
        seen = InsertAxis(seen, 1);
    return Where(seen, zero, hidden);
}

/* Puts the past before the keys and values in `operands`. Gives y, with joined heads, and the scores. */
static Values attend(const OnnxNode *node, AttentionOperands *operands)
{
    Value *qkv = operands->qkv, past = operands->past[K];
    bool causal = onnx_int(node, "unidirectional", 0) && !dim_is(dim_of(qkv[Q], 2), 1);
    if (causal)
        assume(node->graph, pred_eq(dim_of(qkv[Q], 2), dim_of(qkv[K], 2)),
               "unidirectional attention has one new key for each query");
    for (int i = K; past && i <= V; i++)
        qkv[i] = Concat(VALUES(operands->past[i], qkv[i]), 2);
    Value hiding = mask_as_bias(node, operands->mask, qkv[K]), bias = operands->bias;
    bias = hiding && bias ? Add(hiding, bias) : hiding ? hiding : bias;
    Values results = build(node->graph, "attention", VALUES(qkv[Q], qkv[K], qkv[V], bias),
                           ATTRS(onnx_attention_scale(node), A_BOOL("causal", causal),
                                 A_DIM(past ? "past" : NULL, past ? dim_of(past, 2) : NULL),
                                 A_STRING(onnx_wants(node, 3) ? "scores" : NULL, "masked")));
    Value *both = COPY_ARRAY(node->arena, Value, results.items, results.count);
    both[0] = JoinHeads(both[0]);
    return (Values){both, results.count};
}

/* `projected` holds q, k and v side by side. The past and the present stack the keys on the values. */
static void attend_to_projection(OnnxNode *node, Value projected, Value past, AttentionOperands operands)
{
    if (onnx_int(node, "do_rotary", 0) || onnx_int(node, "past_present_share_buffer", 0))
        fail_unsupported(node->env, "with rotations or a shared cache");
    require_rank(projected, 3, 3, "the input");
    Dim third = dim_floordiv_int(dim_of(projected, -1), 3), one = dim_const(node->graph, 1);
    Dims widths = dims_from_ints(node->graph, onnx_ints(node, "qkv_hidden_sizes"));
    if (widths.count && widths.count != 3)
        fail(node->env, "'qkv_hidden_sizes' needs 3 entries, and has %d", widths.count);
    const Value *parts = SplitInto(projected, 2, widths.count ? widths : DIMS(third, third, third));
    for (int i = Q; i <= V; i++)
        operands.qkv[i] = onnx_split_heads(node, parts[i], "num_heads");
    if (past) {
        require_rank(past, 5, 5, "the past");
        parts = SplitInto(past, 0, DIMS(one, one));
        operands.past[K] = RemoveAxis(parts[0], 0);
        operands.past[V] = RemoveAxis(parts[1], 0);
    }
    onnx_set_output(node, 0, attend(node, &operands).items[0]);
    if (onnx_wants(node, 1))
        onnx_set_output(node, 1, Stack((Values){&operands.qkv[K], 2}, 0));
}

static void map_projected_attention(OnnxNode *node)
{
    enum { X, WEIGHTS, BIAS, MASK, PAST, SCORE_BIAS };
    Value x = onnx_input(node, X), bias = onnx_optional(node, BIAS),
          all = MatMul(x, onnx_input(node, WEIGHTS));
    attend_to_projection(
        node, bias ? Add(all, onnx_broadcast_onto(bias, all)) : all, onnx_optional(node, PAST),
        (AttentionOperands){.mask = onnx_optional(node, MASK), .bias = onnx_optional(node, SCORE_BIAS)});
}

/* Only the projection is in integers. */
static void map_quantized_attention(OnnxNode *node)
{
    enum { X, WEIGHTS, BIAS, X_SCALE, WEIGHT_SCALE, MASK, X_ZERO, WEIGHT_ZERO, PAST };
    Value x = onnx_input(node, X), weights = onnx_input(node, WEIGHTS), x_scale = onnx_input(node, X_SCALE);
    Value all =
        onnx_float_product(VALUES(x, weights, onnx_optional(node, X_ZERO), onnx_optional(node, WEIGHT_ZERO)),
                           x_scale, onnx_input(node, WEIGHT_SCALE), onnx_optional(node, BIAS));
    attend_to_projection(node, all, onnx_optional(node, PAST),
                         (AttentionOperands){.mask = onnx_optional(node, MASK)});
}

/* An input of rank 5 is [batch, sequence, heads, parts, features], and holds the later operands too. */
static void read_operands(const OnnxNode *node, Value *qkv)
{
    for (int i = Q; i <= V; i++) {
        Value x = onnx_input(node, i);
        if (rank_of(x) != 5) {
            qkv[i] = onnx_split_heads(node, x, "num_heads");
            continue;
        }
        Dim one = dim_const(node->graph, 1), ones[] = {one, one, one};
        const Value *parts = SplitInto(x, 3, (Dims){ones, 3 - i});
        for (int part = i; part <= V; part++)
            qkv[part] = MoveAxis(RemoveAxis(parts[part - i], 3), 2, 1);
        return;
    }
}

/* The biases of q, k and v lie side by side. Keys and values whose heads are apart come from a cache, and
 * have theirs already. */
static void add_biases(const OnnxNode *node, Value *qkv, Value bias)
{
    Value key = onnx_optional(node, K);
    Dim widths[3];
    for (int i = Q; i <= V; i++)
        widths[i] = dim_mul(dim_of(qkv[i], 1), dim_of(qkv[i], 3));
    const Value *biases = SplitInto(Flattened(bias), 0, (Dims){widths, 3});
    for (int i = Q; i <= (key && rank_of(key) == 4 ? Q : V); i++)
        qkv[i] = Add(qkv[i], Reshape(biases[i],
                                     DIMS(dim_of(qkv[i], 1), dim_const(node->graph, 1), dim_of(qkv[i], 3))));
}

static void map_multi_head_attention(OnnxNode *node)
{
    enum { BIAS = V + 1, MASK, SCORE_BIAS, PAST_KEY, PAST_VALUE };
    AttentionOperands operands = {.mask = onnx_optional(node, MASK), .bias = onnx_optional(node, SCORE_BIAS)};
    Value *qkv = operands.qkv, bias = onnx_optional(node, BIAS), mask = operands.mask;
    read_operands(node, qkv);
    if (bias)
        add_biases(node, qkv, bias);
    Dim batch = dim_of(qkv[Q], 0), keys = dim_of(qkv[K], 2);
    if (onnx_optional(node, PAST_KEY)) {
        operands.past[K] = onnx_input(node, PAST_KEY);
        operands.past[V] = onnx_input(node, PAST_VALUE);
        keys = dim_add(keys, dim_of(operands.past[K], 2));
    }
    if (mask && (rank_of(mask) == 2 || rank_of(mask) == 3))
        require_shape(mask, rank_of(mask) == 2 ? DIMS(batch, keys) : DIMS(batch, dim_of(qkv[Q], 2), keys),
                      "the mask");
    Values results = attend(node, &operands);
    onnx_set_outputs(node, VALUES(results.items[0], qkv[K], qkv[V], results.items[1]));
}

const OnnxOp onnx_fused_attention_ops[] = {
    {"com.microsoft.Attention", .map_many = map_projected_attention, .ignored = "rotary_embedding_dim"},
    {"com.microsoft.QAttention", .map_many = map_quantized_attention},
    {"com.microsoft.MultiHeadAttention", .map_many = map_multi_head_attention, .ignored = "num_heads"},
    {.name = NULL},
};
