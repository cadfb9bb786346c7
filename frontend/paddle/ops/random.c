/* Paddle's random ops. */
#include "frontend/paddle/mapping.h"

/* A seed of 0 stands for the global generator. */
static Attr seed_of(const PaddleNode *node)
{
    int64_t seed = paddle_int(node, "seed", 0);
    return (Attr)A_INT(seed ? "seed" : NULL, seed);
}

static Value between(const PaddleNode *node, Value low, Value high, Dims shape)
{
    return Add(Mul(UnitUniform(node->graph, dtype_of(low), shape, seed_of(node)), Sub(high, low)), low);
}

static Value map_uniform(PaddleNode *node)
{
    DType dtype = dtype_widened(paddle_output_dtype(node));
    Value low = paddle_number(node, 1, "min", dtype), high = paddle_number(node, 2, "max", dtype);
    return between(node, low, high, paddle_sizes(node, 0, "shape"));
}

static Value map_gaussian(PaddleNode *node)
{
    Attrs attrs =
        ATTRS(A_DIMS("shape", paddle_sizes(node, 0, "shape")), A_DTYPE("dtype", paddle_output_dtype(node)),
              A_FLOAT("mean", paddle_float(node, "mean", 0)), A_FLOAT("std", paddle_float(node, "std", 1)),
              seed_of(node));
    return build(node->graph, "random_normal", NO_VALUES, attrs).items[0];
}

static Value map_randint(PaddleNode *node)
{
    double low = (double)paddle_int(node, "low", 0), high = (double)paddle_int(node, "high", 0);
    if (high <= low)
        fail(node->env, "'low' must be below 'high'");
    Value unit = UnitUniform(node->graph, F64, paddle_sizes(node, 0, "shape"), seed_of(node));
    return Add(Floor(Times(unit, high - low)), Like(unit, low));
}

static Value map_randperm(PaddleNode *node)
{
    Dim count = dim_const(node->graph, paddle_int(node, "n", 0));
    return ArgSort(UnitUniform(node->graph, F64, DIMS(count), seed_of(node)), 0, false);
}

static Value map_bernoulli(PaddleNode *node)
{
    return Bernoulli(paddle_input(node, 0), seed_of(node));
}

static Value map_multinomial(PaddleNode *node)
{
    Dim samples = SizeFrom(paddle_number(node, 1, "num_samples", I64));
    return paddle_apply(
        node, paddle_input(node, 0),
        ATTRS(A_DIM("samples", samples), A_BOOL("replacement", paddle_bool(node, "replacement", false))));
}

/* One mode scales up in training, and the other scales down in inference. */
static Value map_dropout(PaddleNode *node)
{
    Value x = paddle_input(node, 0), rate = paddle_number(node, 2, "p", F64);
    bool scales_up = paddle_string_is(node, "mode", "upscale_in_train");
    Scalar known;
    if (paddle_bool(node, "is_test", false) || (known_uniform(rate, &known) && known.f == 0))
        return scales_up ? x : Mul(x, Cast(Sub(Like(rate, 1), rate), dtype_of(x)));
    if (paddle_has_input(node, 1))
        fail_unsupported(node->env, "whose seed is a tensor");
    Attr seed = A_INT(paddle_bool(node, "fix_seed", false) ? "seed" : NULL, paddle_int(node, "seed", 0));
    const Value *results = build(node->graph, "dropout", VALUES(x, rate), ATTRS(seed)).items;
    return paddle_set_outputs(node,
                              VALUES(scales_up ? results[0] : Where(results[1], x, Like(x, 0)), results[1]));
}

/* A leaky ReLU with a random slope for each element, or in inference their mean. */
static Value map_rrelu(PaddleNode *node)
{
    Value x = Widened(paddle_input(node, 0));
    double lower = paddle_float(node, "lower", 1.0 / 8), upper = paddle_float(node, "upper", 1.0 / 3);
    Value slope = paddle_bool(node, "is_test", false)
                      ? Like(x, (lower + upper) / 2)
                      : between(node, Like(x, lower), Like(x, upper), shape_of(x));
    return Op("prelu", VALUES(x, slope), NO_ATTRS);
}

/* softmax((x - log(-log u)) / temperature), or 1 at its maximum. */
static Value map_gumbel_softmax(PaddleNode *node)
{
    Value x = Cast(paddle_input(node, 0), F64);
    Value noisy = Sub(x, Log(Neg(Log(UnitUniform(node->graph, F64, shape_of(x), seed_of(node))))));
    return Op(paddle_bool(node, "hard", false) ? "hardmax" : "softmax",
              VALUES(Div(noisy, Like(x, paddle_float(node, "temperature", 1)))),
              ATTRS(A_INT("axis", paddle_int(node, "axis", -1))));
}

const PaddleOp paddle_random_ops[] = {
    {"bernoulli", .map = map_bernoulli},
    {"dropout", .map = map_dropout, .attributes = "is_test mode seed fix_seed p"},
    {"gaussian", .map = map_gaussian, .attributes = "mean std seed shape"},
    {"gumbel_softmax", .map = map_gumbel_softmax, .attributes = "temperature hard axis"},
    {"multinomial", map_multinomial, .core = "multinomial", .attributes = "replacement num_samples"},
    {"randint", .map = map_randint, .attributes = "low high shape"},
    {"randperm", .map = map_randperm, .attributes = "n"},
    {"rrelu", .map = map_rrelu, .attributes = "lower upper is_test"},
    {"uniform", .map = map_uniform, .attributes = "seed max min shape"},
    {.name = NULL},
};
