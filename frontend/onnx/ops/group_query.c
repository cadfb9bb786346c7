/* ONNX Runtime's GroupQueryAttention: a decoder's attention, with its rotations and its cache.
 *
 * The cache is a buffer, of which each row of the batch may use another part. The input `seqlens_k` is the
 * position of each row's last token. With S new tokens, those start at position
 *
 *     start = max(seqlens_k + 1 - S, 0)
 *
 * where the maximum serves a first prompt that is padded on the right. The present holds the past up to
 * `start`, then the new tokens, then zeros. It is as long as the past or as `total_sequence_length`,
 * whichever is longer, so a caller may let the cache grow, or give it its full size at once. */
#include "frontend/onnx/ops/attention.h"

#include <math.h>

/* clang-format off */
enum {
    QUERY, KEY, VALUE, PAST_KEY, PAST_VALUE, LAST_POSITIONS, TOTAL_LENGTH, COSINES, SINES, POSITIONS, SCORE_BIAS,
    SINKS, KEY_SCALE, VALUE_SCALE, QUERY_NORM, KEY_NORM
};
/* clang-format on */

/* Where the tokens of each row of the batch stand. */
typedef struct NewTokens {
    Dim count, total;
    Value start, end; /* i64[batch, 1] */
    Value positions;  /* i64[batch, count] */
} NewTokens;

/* Without a key, the query holds the heads of all three. */
static void read_operands(const OnnxNode *node, Value *qkv)
{
    Dim heads = dim_const(node->graph, onnx_required_int(node, "num_heads"));
    Dim groups = dim_const(node->graph, onnx_required_int(node, "kv_num_heads"));
    const Value *packed = NULL;
    if (!onnx_optional(node, KEY)) {
        Value all = SplitHeads(onnx_input(node, QUERY), dim_add(heads, dim_mul_int(groups, 2)));
        packed = SplitInto(all, 1, DIMS(heads, groups, groups));
    }
    for (int i = QUERY; i <= VALUE; i++)
        qkv[i] = packed ? packed[i] : SplitHeads(onnx_input(node, i), i == QUERY ? heads : groups);
    require_equal(node->graph, dim_of(qkv[KEY], 2), dim_of(qkv[QUERY], 2),
                  "each new token needs a query and a key");
}

static NewTokens locate_tokens(const OnnxNode *node, Value query)
{
    Graph *graph = node->graph;
    NewTokens tokens = {dim_of(query, 2), .total = SizeFrom(onnx_input(node, TOTAL_LENGTH))};
    require(graph, pred_le(tokens.count, tokens.total), "the total length includes the new tokens");
    Value last =
        Cast(Reshape(onnx_input(node, LAST_POSITIONS), DIMS(dim_of(query, 0), dim_const(graph, 1))), I64);
    tokens.end = Plus(last, 1);
    tokens.start = Maximum(Sub(tokens.end, DimScalar(graph, tokens.count)), Like(last, 0));
    tokens.positions = Add(tokens.start, Iota(graph, tokens.count));
    return tokens;
}

/* An RMS norm over the features of each head. */
static Value normalised(const OnnxNode *node, Value x, int scale_input, const char *epsilon_name)
{
    Value scale = onnx_optional(node, scale_input);
    double epsilon = onnx_float(node, epsilon_name, onnx_float(node, "qk_norm_epsilon", 1e-6));
    return scale ? Op("rms_norm", VALUES(x, scale),
                      ATTRS(A_INT("begin_norm_axis", -1), A_FLOAT("epsilon", epsilon)))
                 : x;
}

/* Of the positions for a first prompt, ONNX Runtime reads only the first, and counts on from it. */
static Value given_positions(Value given, const NewTokens *tokens)
{
    Graph *graph = given->graph;
    require_rank(given, 2, 2, "position_ids");
    given = Cast(given, I64);
    Value first = Gather(Flattened(given), Like(given, 0), 0);
    Value is_first_prompt = Equal(DimScalar(graph, tokens->count), DimScalar(graph, tokens->total));
    return Where(is_first_prompt, Add(first, tokens->positions), given);
}

static Value rotated(const OnnxNode *node, Value x, const NewTokens *tokens)
{
    Value cosines = onnx_optional(node, COSINES), sines = onnx_optional(node, SINES),
          given = onnx_optional(node, POSITIONS);
    bool interleaved = onnx_int(node, "rotary_interleaved", 0);
    if (!onnx_int(node, "do_rotary", 0))
        return x;
    if (!cosines || !sines)
        fail(node->env, "'do_rotary' needs the tables of cosines and sines");
    if (!given)
        require(node->graph, pred_le(tokens->total, dim_of(cosines, 0)),
                "the tables of rotations must hold every position");
    return Rotated(x, cosines, sines, given ? given_positions(given, tokens) : tokens->positions,
                   interleaved);
}

/* The rows of the new tokens, and zeros after the last. `token` is i64[batch, positions], and counts from the
 * first new one. */
static Value fresh_rows(Value fresh, Value token)
{
    Graph *graph = fresh->graph;
    Dim one = dim_const(graph, 1);
    Value zeros = Full(graph, dtype_of(fresh), dims_replace(graph, shape_of(fresh), 2, one), 0);
    Value row = InsertAxis(InsertAxis(Minimum(token, DimScalar(graph, dim_of(fresh, 2))), 1), -1);
    row = Expand(row, DIMS(dim_of(fresh, 0), dim_of(fresh, 1), dim_of(token, 1), one));
    return GatherNd(Concat(VALUES(fresh, zeros), 2), row, 2);
}

/* The positions that the past has and those after them are computed apart, so that the past is copied once. A
 * position before `start` that the past lacks gets a row that is out of range. */
static Value present(const OnnxNode *node, Value fresh, Value past, const NewTokens *tokens)
{
    Graph *graph = node->graph;
    Dim kept = past ? dim_of(past, 2) : dim_const(graph, 0);
    Dim added = dim_sub(dim_max(kept, tokens->total), kept);
    Value token = Sub(Add(Iota(graph, added), DimScalar(graph, kept)), tokens->start);
    Value missing = DimScalar(graph, dim_sub(dim_const(graph, -2), tokens->count));
    Value after = fresh_rows(fresh, Where(IsNegative(token), missing, token));
    if (!past)
        return after;
    token = Sub(Iota(graph, kept), tokens->start);
    Value is_old = InsertAxis(InsertAxis(IsNegative(token), 1), -1);
    return Concat(VALUES(Where(is_old, past, fresh_rows(fresh, AtLeast(token, 0))), after), 2);
}

/* bool[batch, 1, queries, total]. A window counts the query's own token. */
static Value visible_keys(const OnnxNode *node, const NewTokens *tokens)
{
    Value key = Iota(node->graph, tokens->total), behind = Sub(InsertAxis(tokens->positions, -1), key);
    Value visible = Expand(Less(key, InsertAxis(tokens->end, -1)), shape_of(behind));
    if (onnx_int(node, "causal", 1))
        visible = And(visible, LessEqual(Like(behind, 0), behind));
    int64_t window = onnx_int(node, "local_window_size", -1);
    if (window >= 0)
        visible = And(visible, Less(behind, DimScalar(node->graph, dim_const(node->graph, window))));
    return InsertAxis(visible, 1);
}

static Value first_keys(Value x, int axis, const NewTokens *tokens)
{
    return Slice(x, axis, dim_const(x->graph, 0), tokens->total, 1);
}

static Value as_bias(Value visible, Value bias)
{
    return Where(visible, bias, Like(bias, -INFINITY));
}

/* A sink adds exp(sink) to the sum under each softmax of its head. That is one more key, whose features and
 * value are 0, and whose bias is the sink. Returns the mask with that key. */
static Value add_sinks(Value *qkv, Value mask, Value sinks)
{
    Graph *graph = mask->graph;
    Dim one = dim_const(graph, 1);
    for (int i = KEY; i <= VALUE; i++)
        qkv[i] = Concat(
            VALUES(qkv[i], Full(graph, dtype_of(qkv[i]), dims_replace(graph, shape_of(qkv[i]), 2, one), 0)),
            2);
    mask = dtype_of(mask) == BOOL ? as_bias(mask, Like(sinks, 0)) : mask;
    Dims queries = dims_between(qkv[QUERY], 0, 3);
    Value keys = Expand(mask, dims_join(graph, queries, DIMS(dim_of(mask, 3))));
    return Concat(VALUES(keys, Expand(Along(sinks, 4, 1), dims_join(graph, queries, DIMS(one)))), 3);
}

static Value attend(const OnnxNode *node, Value *qkv, const NewTokens *tokens)
{
    Value mask = visible_keys(node, tokens), bias = onnx_optional(node, SCORE_BIAS),
          sinks = onnx_optional(node, SINKS);
    if (bias)
        mask = as_bias(mask, first_keys(bias, 3, tokens));
    if (onnx_int(node, "smooth_softmax", 0) == 1 && !sinks)
        sinks = Full(node->graph, dtype_of(qkv[QUERY]), DIMS(dim_of(qkv[QUERY], 1)), 0);
    if (sinks)
        mask = add_sinks(qkv, mask, sinks);
    return Op("attention", VALUES(qkv[QUERY], qkv[KEY], qkv[VALUE], mask),
              ATTRS(onnx_attention_scale(node), A_FLOAT("softcap", MAX(onnx_float(node, "softcap", 0), 0))));
}

static void map_group_query_attention(OnnxNode *node)
{
    if (onnx_optional(node, KEY_SCALE) || onnx_optional(node, VALUE_SCALE) ||
        onnx_int(node, "sliding_window_cache", 0))
        fail_unsupported(node->env, "whose cache is quantised, or holds only a window");
    Value qkv[3];
    read_operands(node, qkv);
    NewTokens tokens = locate_tokens(node, qkv[QUERY]);
    qkv[QUERY] = rotated(node, normalised(node, qkv[QUERY], QUERY_NORM, "q_norm_epsilon"), &tokens);
    qkv[KEY] = rotated(node, normalised(node, qkv[KEY], KEY_NORM, "k_norm_epsilon"), &tokens);
    for (int i = KEY; i <= VALUE; i++) {
        Value cache = present(node, qkv[i], onnx_optional(node, PAST_KEY + i - KEY), &tokens);
        onnx_set_output(node, i, cache);
        qkv[i] = first_keys(cache, 2, &tokens);
    }
    onnx_set_output(node, 0, JoinHeads(attend(node, qkv, &tokens)));
}

const OnnxOp onnx_group_query_ops[] = {
    {"com.microsoft.GroupQueryAttention", .map_many = map_group_query_attention,
     .ignored = "qk_output k_quant_type v_quant_type kv_cache_bit_width"},
    {.name = NULL},
};
