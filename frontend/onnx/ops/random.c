/* ONNX's random ops. */
#include "frontend/onnx/mapping.h"

/* A seed is a float, but an integer in Dropout. One that is not whole stands for its bits. */
static Attr seed_of(const OnnxNode *node, bool is_integer)
{
    if (!onnx_has(node, "seed"))
        return (Attr){.name = NULL};
    if (is_integer)
        return (Attr)A_INT("seed", onnx_int(node, "seed", 0));
    Scalar seed = {.f = onnx_float(node, "seed", 0)}, whole = scalar_cast(seed, F64, I64);
    return (Attr)A_INT("seed", (double)whole.i == seed.f ? whole.i : seed.i);
}

enum { LIKE_INPUT = 1 };

/* The shape is an attribute, or that of the input. */
static Value drawn(const OnnxNode *node, Attr first, Attr second)
{
    Value like = node->op->variant == LIKE_INPUT ? onnx_input(node, 0) : NULL;
    Dims shape = like ? shape_of(like) : dims_from_ints(node->graph, onnx_ints(node, "shape"));
    Attrs attrs = ATTRS(A_DIMS("shape", shape),
                        A_DTYPE("dtype", onnx_dtype(node, "dtype", like ? dtype_of(like) : F32)), first,
                        second, seed_of(node, false));
    return build(node->graph, node->op->core, NO_VALUES, attrs).items[0];
}

static Value map_uniform(OnnxNode *node)
{
    return drawn(node, (Attr)A_FLOAT("low", onnx_float(node, "low", 0)),
                 (Attr)A_FLOAT("high", onnx_float(node, "high", 1)));
}

static Value map_normal(OnnxNode *node)
{
    return drawn(node, (Attr)A_FLOAT("mean", onnx_float(node, "mean", 0)),
                 (Attr)A_FLOAT("std", onnx_float(node, "scale", 1)));
}

static Value map_bernoulli(OnnxNode *node)
{
    Value p = onnx_input(node, 0);
    return Cast(Bernoulli(p, seed_of(node, false)), onnx_dtype(node, "dtype", dtype_of(p)));
}

/* The input holds the logarithms of the weights. */
static Value map_multinomial(OnnxNode *node)
{
    Value logits = onnx_input(node, 0);
    require_rank(logits, 2, 2, "the input");
    Value weights = Op("softmax", VALUES(Cast(logits, F64)), ATTRS(A_INT("axis", 1)));
    Value classes = Op("multinomial", VALUES(weights),
                       ATTRS(A_INT("samples", onnx_int(node, "sample_size", 1)), seed_of(node, false)));
    return Cast(classes, onnx_dtype(node, "dtype", I32));
}

/* The share of elements to drop, or NULL if it is known to be none. Before opset 7 the op trains unless
 * `is_test` is set, and from opset 12 on where its third input says so. */
static Value dropout_ratio(const OnnxNode *node)
{
    Value ratio = onnx_optional(node, 1), training = onnx_optional(node, 2);
    double written = onnx_float(node, "ratio", 0.5);
    int64_t trains = node->opset < 7 && !onnx_int(node, "is_test", 0);
    bool is_settled = !training || is_constant_int(training, &trains);
    if (is_settled && !trains)
        return NULL;
    ratio = ratio ? Reshape(ratio, NO_DIMS) : Number(node->graph, F32, written);
    Floats known;
    if (known_floats(ratio, &known) && known.items[0] == 0)
        return NULL;
    return is_settled ? ratio : Where(Reshape(training, NO_DIMS), ratio, Like(ratio, 0));
}

static void map_dropout(OnnxNode *node)
{
    Value x = onnx_input(node, 0), ratio = dropout_ratio(node);
    const Value *results =
        ratio ? build(node->graph, "dropout", VALUES(x, ratio), ATTRS(seed_of(node, true))).items : NULL;
    onnx_set_output(node, 0, results ? results[0] : x);
    DType mask = node->opset < 10 ? dtype_of(x) : BOOL;
    if (onnx_wants(node, 1))
        onnx_set_output(node, 1, results ? Cast(results[1], mask) : Full(node->graph, mask, shape_of(x), 1));
}

const OnnxOp onnx_random_ops[] = {
    {"RandomUniform", map_uniform, .core = "random_uniform"},
    {"RandomUniformLike", map_uniform, .core = "random_uniform", .variant = LIKE_INPUT},
    {"RandomNormal", map_normal, .core = "random_normal"},
    {"RandomNormalLike", map_normal, .core = "random_normal", .variant = LIKE_INPUT},
    {"Bernoulli", .map = map_bernoulli},
    {"Multinomial", .map = map_multinomial},
    {"Dropout", .map_many = map_dropout, .ignored = "seed"},
    {.name = NULL},
};
