/* The activations of the core op set. Narrow floats are widened inside and rounded once. */
#include "ir/ops.h"

#include <math.h>

static Value widened_operand(const Node *node)
{
    require_float(node->operands[0], "x");
    return Widened(node->operands[0]);
}

static Value rounded(const Node *node, Value y)
{
    return Cast(y, dtype_of(node->operands[0]));
}

static Value relu(Node *node)
{
    Value x = node->operands[0];
    return Maximum(x, Like(x, 0));
}

static Value silu(Node *node)
{
    Value x = widened_operand(node);
    return rounded(node, Mul(x, Sigmoid(x)));
}

/* x/2 * (1 + erf(x / sqrt 2)), where tanh(sqrt(2/pi) * (x + 0.044715 x^3)) may stand in for the erf. */
static Value gelu(Node *node)
{
    Value x = widened_operand(node), step = NULL;
    if (attr_bool(node, "approximate")) {
        double slope = sqrt(M_2_PI);
        step = Tanh(Mul(x, Add(Mul(Mul(x, x), Like(x, 0.044715 * slope)), Like(x, slope))));
    } else {
        step = Erf(Mul(x, Like(x, M_SQRT1_2)));
    }
    return rounded(node, Mul(x, Add(Mul(step, Like(x, 0.5)), Like(x, 0.5))));
}

/* x less its maximum along the axis, so that no exponential overflows. */
static Value below_maximum(const Node *node)
{
    Value x = widened_operand(node);
    return Sub(x, Reduce(PRIM_REDUCE_MAX, x, INTS(attr_int(node, "axis")), true));
}

/* It divides once a row, and multiplies for each element. */
static Value softmax(Node *node)
{
    Value weights = Exp(below_maximum(node));
    Value total = Sum(weights, INTS(attr_int(node, "axis")), true);
    return rounded(node, Mul(weights, Div(Like(total, 1), total)));
}

static Value log_softmax(Node *node)
{
    Value x = below_maximum(node);
    return rounded(node, Sub(x, Log(Sum(Exp(x), INTS(attr_int(node, "axis")), true))));
}

const OpDef core_activation_ops[] = {
    {.name = "relu", .operands = "x", .summary = "max(x, 0).", .decompose = relu},
    {.name = "silu", .operands = "x", .summary = "x * sigmoid(x).", .decompose = silu},
    {.name = "gelu",
     .operands = "x",
     .summary = "x times the normal distribution function of x, by erf or, with `approximate`, by tanh.",
     .attrs = SPECS(DEFAULT(A_BOOL("approximate", false))),
     .decompose = gelu},
    {.name = "softmax",
     .operands = "x",
     .summary = "exp(x) over its sum along `axis`.",
     .attrs = SPECS(REQUIRED("axis", ATTR_INT)),
     .decompose = softmax},
    {.name = "log_softmax",
     .operands = "x",
     .summary = "The logarithm of `softmax`, without its underflow.",
     .attrs = SPECS(REQUIRED("axis", ATTR_INT)),
     .decompose = log_softmax},
    {0},
};
