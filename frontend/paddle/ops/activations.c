/* Paddle's activations. */
#include "frontend/paddle/mapping.h"

static Value clipped(Value x, double low, double high)
{
    return Op("clip", VALUES(x, Like(x, low), Like(x, high)), NO_ATTRS);
}

static Value map_relu6(PaddleNode *node)
{
    return clipped(paddle_input(node, 0), 0, 6);
}

static Value map_hardtanh(PaddleNode *node)
{
    return clipped(paddle_input(node, 0), paddle_float(node, "t_min", 0), paddle_float(node, "t_max", 24));
}

static Value map_gelu(PaddleNode *node)
{
    return paddle_apply(node, paddle_input(node, 0),
                        ATTRS(A_BOOL("approximate", paddle_bool(node, "approximate", false))));
}

static Value map_with_alpha(PaddleNode *node)
{
    double alpha = paddle_float(node, "alpha", paddle_float(node, "negative_slope", 1));
    return paddle_apply(node, paddle_input(node, 0), ATTRS(A_FLOAT("alpha", alpha)));
}

static Value map_selu(PaddleNode *node)
{
    return paddle_apply(node, paddle_input(node, 0),
                        ATTRS(A_FLOAT("alpha", paddle_scalar(node, "alpha", F64).f),
                              A_FLOAT("gamma", paddle_scalar(node, "scale", F64).f)));
}

static Value map_hardsigmoid(PaddleNode *node)
{
    return paddle_apply(node, paddle_input(node, 0),
                        ATTRS(A_FLOAT("alpha", paddle_float(node, "slope", 0.2)),
                              A_FLOAT("beta", paddle_float(node, "offset", 0.5))));
}

/* x where beta * x passes the threshold, else log(1 + exp(beta * x)) / beta. */
static Value map_softplus(PaddleNode *node)
{
    Value x = paddle_input(node, 0), beta = Like(x, paddle_float(node, "beta", 1)), scaled = Mul(x, beta);
    Value linear = Less(Like(x, paddle_float(node, "threshold", 20)), scaled);
    return Where(linear, x, Div(paddle_apply(node, scaled, NO_ATTRS), beta));
}

/* Past lambda, x stands in for its softplus. From 20 on, their tanh is the same. */
static Value map_mish(PaddleNode *node)
{
    Value x = paddle_input(node, 0), y = paddle_map_directly(node);
    double lambda = paddle_float(node, "lambda", 20);
    return lambda >= 20 ? y : Where(Less(Like(x, lambda), x), Mul(x, Tanh(x)), y);
}

static Value map_logsigmoid(PaddleNode *node)
{
    return Neg(paddle_apply(node, Neg(paddle_input(node, 0)), NO_ATTRS));
}

static Value map_tanh_shrink(PaddleNode *node)
{
    return Sub(paddle_input(node, 0), Tanh(paddle_input(node, 0)));
}

static Value map_hardshrink(PaddleNode *node)
{
    return paddle_apply(node, paddle_input(node, 0),
                        ATTRS(A_FLOAT("threshold", paddle_float(node, "threshold", 0.5))));
}

static Value map_softshrink(PaddleNode *node)
{
    double threshold = paddle_float(node, "threshold", 0.5);
    return paddle_apply(node, paddle_input(node, 0),
                        ATTRS(A_FLOAT("threshold", threshold), A_FLOAT("bias", threshold)));
}

static Value map_thresholded_relu(PaddleNode *node)
{
    Value x = paddle_input(node, 0);
    return Where(Less(Like(x, paddle_float(node, "threshold", 1)), x), x,
                 Like(x, paddle_float(node, "value", 0)));
}

static Value map_prelu(PaddleNode *node)
{
    Value x = paddle_input(node, 0), slope = paddle_input(node, 1);
    if (paddle_string_is(node, "mode", "all"))
        slope = Reshape(slope, NO_DIMS);
    else if (paddle_string_is(node, "mode", "channel"))
        slope = Along(slope, rank_of(x), paddle_channels_last(node) ? -1 : 1);
    return Op("prelu", VALUES(x, slope), NO_ATTRS);
}

const PaddleOp paddle_activation_ops[] = {
    {"celu", map_with_alpha, .core = "celu", .attributes = "alpha"},
    {"elu", map_with_alpha, .core = "elu", .attributes = "alpha"},
    {"gelu", map_gelu, .core = "gelu", .attributes = "approximate"},
    {"hardshrink", map_hardshrink, .core = "shrink", .attributes = "threshold"},
    {"hardsigmoid", map_hardsigmoid, .core = "hard_sigmoid", .attributes = "slope offset"},
    {"hardswish", paddle_map_directly, .core = "hard_swish"},
    {"hardtanh", .map = map_hardtanh, .attributes = "t_min t_max"},
    {"leaky_relu", map_with_alpha, .core = "leaky_relu", .attributes = "negative_slope alpha"},
    {"logsigmoid", map_logsigmoid, .core = "softplus"},
    {"mish", map_mish, .core = "mish", .attributes = "lambda"},
    {"prelu", .map = map_prelu, .attributes = "data_format mode"},
    {"relu", paddle_map_directly, .core = "relu"},
    {"relu6", .map = map_relu6},
    {"selu", map_selu, .core = "selu", .attributes = "scale alpha"},
    {"sigmoid", paddle_map_directly, .core = "sigmoid"},
    {"silu", paddle_map_directly, .core = "silu"},
    {"softplus", map_softplus, .core = "softplus", .attributes = "beta threshold"},
    {"softshrink", map_softshrink, .core = "shrink", .attributes = "threshold"},
    {"softsign", paddle_map_directly, .core = "softsign"},
    {"swish", paddle_map_directly, .core = "silu"},
    {"tanh_shrink", .map = map_tanh_shrink},
    {"thresholded_relu", .map = map_thresholded_relu, .attributes = "threshold value"},
    {.name = NULL},
};
