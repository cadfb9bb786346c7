/* Scaled dot-product attention and rotary position embeddings, on [batch, heads, sequence, features]. */
#include "decomp/reading.h"

#include <math.h>

enum { Q, K, V, MASK, KEY_LENGTHS };

static Value matmul_grouped(Value a, Value b)
{
    Dim heads = dim_of(a, 1), groups = dim_of(b, 1);
    if (facts_equal(a->graph->facts, heads, groups))
        return MatMul(a, b);
    /* The heads that share a key head become more rows, so the keys are not repeated. */
    Value product = MatMul(MergeAxes(SplitAxis(a, 1, groups), 2, 4), b);
    return Reshape(product, DIMS(dim_of(a, 0), heads, dim_of(a, 2), dim_of(b, 3)));
}

/* Kept so small that a position less it cannot wrap. */
static Value window_reach(const Node *node, const char *name)
{
    Value reach = DimScalar(node->graph, attr_dim(node, name));
    return Maximum(Minimum(reach, Like(reach, 0x1p62)), Like(reach, -0x1p62));
}

/* Which keys each query may see, or NULL for all. The first query stands at `past` among the keys, or else
 * so that the last one stands at the last key that counts. */
static Value visible_keys(const Node *node, Value scores)
{
    Graph *graph = node->graph;
    Value mask = node->operands[MASK], visible = mask && dtype_of(mask) == BOOL ? mask : NULL;
    Value key = Positions(scores, 3), first = Like(key, 0);
    if (node->operands[KEY_LENGTHS]) {
        Value lengths = index_operand(node, KEY_LENGTHS, "key_lengths");
        require_shape(lengths, DIMS(dim_of(scores, 0)), "key_lengths");
        lengths = Along(lengths, 4, 0);
        visible = AndAlso(visible, Less(key, lengths));
        first = Sub(lengths, DimScalar(graph, dim_of(scores, 2)));
    }
    if (attr_given(node, "past"))
        first = DimScalar(graph, attr_dim(node, "past"));
    Value query = Add(Positions(scores, 2), first);
    if (attr_bool(node, "causal"))
        visible = AndAlso(visible, LessEqual(key, query));
    if (attr_given(node, "after"))
        visible = AndAlso(visible, LessEqual(Sub(key, window_reach(node, "after")), query));
    if (attr_given(node, "before"))
        visible = AndAlso(visible, LessEqual(Sub(query, window_reach(node, "before")), key));
    return visible;
}

static Value soft_cap(const Node *node, Value scores)
{
    double cap = nonnegative_attr(node, "softcap");
    return cap > 0 ? Times(Tanh(Over(scores, cap)), cap) : scores;
}

static bool may_be_negative(const Node *node, const char *name)
{
    return attr_given(node, name) && !facts_prove(node->graph->facts, pred_at_least(attr_dim(node, name), 0));
}

/* Whether a query may see no key at all. If not, each sees at least the first. */
static bool may_hide_all_keys(const Node *node)
{
    return node->operands[MASK] || node->operands[KEY_LENGTHS] || attr_given(node, "before") ||
           may_be_negative(node, "past") || may_be_negative(node, "after");
}

/* A query that sees no key gets zeros. */
static Value attention_weights(const Node *node, Value scores)
{
    Attrs last_axis = ATTRS(A_INT("axis", -1));
    if (!may_hide_all_keys(node))
        return Op("softmax", VALUES(scores), last_axis);
    Value sees = Not(Equal(Reduce(PRIM_REDUCE_MAX, scores, INTS(3), true), Like(scores, -INFINITY)));
    return OrZero(sees, Op("softmax", VALUES(OrZero(sees, scores)), last_axis));
}

static Value hide(Value scores, Value visible)
{
    return visible ? Where(Expand(visible, shape_of(scores)), scores, Like(scores, -INFINITY)) : scores;
}

static Values attention(Node *node)
{
    Graph *graph = node->graph;
    Value q = float_operand(node), mask = node->operands[MASK];
    require_float(node->operands[K], "k");
    require_float(node->operands[V], "v");
    Value k = Cast(node->operands[K], dtype_of(q)), v = Cast(node->operands[V], dtype_of(q));
    require_rank(q, 4, 4, "q");
    require_rank(k, 4, 4, "k");
    require_rank(v, 4, 4, "v");
    require_shape(k, DIMS(dim_of(q, 0), dim_of(k, 1), dim_of(k, 2), dim_of(q, 3)), "k");
    require_shape(v, dims_replace(graph, shape_of(k), 3, dim_of(v, 3)), "v");
    Value scale = attr_given(node, "scale") ? Like(q, attr_float(node, "scale"))
                                            : Div(Like(q, 1), Sqrt(DimLike(q, dim_of(q, 3))));
    Value product = Mul(matmul_grouped(q, MoveAxis(k, 3, 2)), scale), visible = visible_keys(node, product);
    bool cap_first = attr_bool(node, "cap_first");
    Value capped = soft_cap(node, product), biased = cap_first ? capped : product;
    if (mask && dtype_of(mask) != BOOL)
        biased = Add(biased, Expand(Cast(mask, dtype_of(q)), shape_of(product)));
    Value masked = hide(biased, visible);
    if (!cap_first)
        capped = hide(soft_cap(node, biased), visible);
    Value weights = attention_weights(node, cap_first ? masked : capped);
    Value score_forms[] = {product, masked, capped, weights};
    Value scores =
        score_forms[attr_choice(node, "scores", CHOICES("product", "masked", "capped", "weights"))];
    return results_of(
        node, VALUES(as_first_operand(node, matmul_grouped(weights, v)), as_first_operand(node, scores)));
}

/* Each pair of features (a, b) turns into (a cos - b sin, a sin + b cos). */
static Value rotary_embedding(Node *node)
{
    Graph *graph = node->graph;
    Value x = float_operand(node), cosine = Widened(node->operands[1]), sine = Widened(node->operands[2]);
    require_rank(x, 1, MAX_RANK, "x");
    require_shape(sine, shape_of(cosine), "sin");
    int last = rank_of(x) - 1;
    bool interleaved = attr_bool(node, "interleaved");
    Dim zero = dim_const(graph, 0), half = dim_of(cosine, -1), turned = dim_mul_int(half, 2);
    int pair_axis = interleaved ? last + 1 : last;
    Value pairs =
        Reshape(Take(x, last, zero, turned),
                dims_join(graph, dims_between(x, 0, last),
                          interleaved ? DIMS(half, dim_const(graph, 2)) : DIMS(dim_const(graph, 2), half)));
    Value a = Pick(pairs, pair_axis, 0), b = Pick(pairs, pair_axis, 1);
    cosine = Expand(cosine, shape_of(a));
    sine = Expand(sine, shape_of(a));
    Value first = InsertAxis(Sub(Mul(a, cosine), Mul(b, sine)), pair_axis);
    Value second = InsertAxis(Add(Mul(a, sine), Mul(b, cosine)), pair_axis);
    Value y = MergeAxes(Concat(VALUES(first, second), pair_axis), last, last + 2);
    if (!facts_equal(graph->facts, turned, dim_of(x, last)))
        y = Concat(VALUES(y, Slice(x, last, turned, dim_of(x, last), 1)), last);
    return as_first_operand(node, y);
}

const OpDef attention_ops[] = {
    {"attention", "q, k, v, mask?, key_lengths?", "y, scores",
     .summary =
         "softmax(scale * q k' + mask) v on [batch, heads, sequence, features]; k and v may have a divisor "
         "of q's heads. The scale is 1 / sqrt(features) unless given. Keys are hidden by a boolean mask, by "
         "key_lengths[batch], by causal, and by lying more than `before` or `after` from the query. Query i "
         "stands at past + i; past is key_lengths - queries, or 0, unless given. A query that sees no key "
         "gives zeros. A softcap c > 0 turns a score s into c * tanh(s / c), before the mask is added if "
         "cap_first. `scores` picks the second result: \"product\", \"masked\", \"capped\" or \"weights\".",
     .attrs =
         SPECS(OPTIONAL("scale", ATTR_FLOAT), DEFAULT(A_BOOL("causal", false)), OPTIONAL("past", ATTR_DIM),
               OPTIONAL("before", ATTR_DIM), OPTIONAL("after", ATTR_DIM), DEFAULT(A_FLOAT("softcap", 0)),
               DEFAULT(A_BOOL("cap_first", true)), DEFAULT(A_STRING("scores", "weights"))),
     .decompose_many = attention},
    {"rotary_embedding", "x, cos, sin",
     .summary =
         "Rotates the first 2 * h features of x in pairs, where cos and sin have h features and broadcast. "
         "A pair is (i, h + i), or if interleaved, (2i, 2i + 1).",
     .attrs = SPECS(DEFAULT(A_BOOL("interleaved", false))), .decompose = rotary_embedding},
    {.name = NULL},
};
