/* The pointwise activations. Narrow floats are widened inside and rounded once. A branch that is not chosen
 * stays finite, so that it puts no NaN into a gradient. */
#include "decomp/reading.h"

#include <math.h>

static Value relu(Node *node)
{
    return AtLeast(node->operands[0], 0);
}

static Value silu(Node *node)
{
    Value x = float_operand(node);
    return as_first_operand(node, Mul(x, Sigmoid(x)));
}

/* x/2 * (1 + erf(x / sqrt 2)), where tanh(sqrt(2/pi) * (x + 0.044715 x^3)) may stand in for the erf. */
static Value gelu(Node *node)
{
    Value x = float_operand(node), curve = NULL;
    if (attr_bool(node, "approximate")) {
        double slope = sqrt(M_2_PI);
        curve = Tanh(Mul(x, Plus(Times(Square(x), 0.044715 * slope), slope)));
    } else {
        curve = Erf(Times(x, M_SQRT1_2));
    }
    return as_first_operand(node, Mul(x, Plus(Times(curve, 0.5), 0.5)));
}

static Value leaky(Value x, Value slope)
{
    return Where(Less(Like(x, 0), x), x, Mul(x, slope));
}

static Value leaky_relu(Node *node)
{
    Value x = float_operand(node);
    return as_first_operand(node, leaky(x, Like(x, attr_float(node, "alpha"))));
}

static Value prelu(Node *node)
{
    Value x = node->operands[0];
    return leaky(x, Expand(node->operands[1], shape_of(x)));
}

/* x above 0, else alpha * (exp(x / width) - 1) */
static Value exponential_unit(Value x, double alpha, double width)
{
    Value positive = Less(Like(x, 0), x);
    return Where(positive, x, Times(Expm1(Over(Where(positive, Like(x, 0), x), width)), alpha));
}

static Value elu(Node *node)
{
    return as_first_operand(node, exponential_unit(float_operand(node), attr_float(node, "alpha"), 1));
}

static Value celu(Node *node)
{
    double alpha = attr_float(node, "alpha");
    if (alpha == 0)
        fail(node->graph->env, "alpha is a divisor, and cannot be 0");
    return as_first_operand(node, exponential_unit(float_operand(node), alpha, alpha));
}

static Value selu(Node *node)
{
    Value unit = exponential_unit(float_operand(node), attr_float(node, "alpha"), 1);
    return as_first_operand(node, Times(unit, attr_float(node, "gamma")));
}

static Value ramp(Value x, double slope, double offset)
{
    return AtMost(AtLeast(Plus(Times(x, slope), offset), 0), 1);
}

static Value hard_sigmoid(Node *node)
{
    return as_first_operand(node,
                            ramp(float_operand(node), attr_float(node, "alpha"), attr_float(node, "beta")));
}

static Value hard_swish(Node *node)
{
    Value x = float_operand(node);
    return as_first_operand(node, Mul(x, ramp(x, 1.0 / 6, 0.5)));
}

/* log(1 + e^x) = max(x, 0) + log1p(e^-|x|), with one test for both, so that the slope at 0 is 1/2. */
static Value smooth_relu(Value x)
{
    Value negative = IsNegative(x);
    return Add(Where(negative, Like(x, 0), x), Log1p(Exp(Where(negative, x, Neg(x)))));
}

static Value softplus(Node *node)
{
    return as_first_operand(node, smooth_relu(float_operand(node)));
}

static Value mish(Node *node)
{
    Value x = float_operand(node);
    return as_first_operand(node, Mul(x, Tanh(smooth_relu(x))));
}

static Value softsign(Node *node)
{
    Value x = float_operand(node);
    return as_first_operand(node, Div(x, Plus(Abs(x), 1)));
}

static Value thresholded_relu(Node *node)
{
    Value x = float_operand(node);
    return as_first_operand(node, OrZero(Less(Like(x, attr_float(node, "threshold")), x), x));
}

static Value shrink(Node *node)
{
    Value x = AsFloat(node->operands[0]);
    double threshold = attr_float(node, "threshold"), bias = attr_float(node, "bias");
    Value above = OrZero(Less(Like(x, threshold), x), Plus(x, -bias));
    return as_first_operand(node, Where(Less(x, Like(x, -threshold)), Plus(x, bias), above));
}

const OpDef activation_ops[] = {
    {"relu", "x", .summary = "max(x, 0).", .decompose = relu},
    {"silu", "x", .summary = "x * sigmoid(x).", .decompose = silu},
    {"gelu", "x",
     .summary = "x times the normal distribution function of x, by erf or, with `approximate`, by tanh.",
     .attrs = SPECS(DEFAULT(A_BOOL("approximate", false))), .decompose = gelu},
    {"leaky_relu", "x", .summary = "x above 0, else alpha * x.",
     .attrs = SPECS(DEFAULT(A_FLOAT("alpha", 0.01))), .decompose = leaky_relu},
    {"prelu", "x, slope", .summary = "x above 0, else slope * x. The slope broadcasts to x.",
     .decompose = prelu},
    {"elu", "x", .summary = "x above 0, else alpha * (exp(x) - 1).",
     .attrs = SPECS(DEFAULT(A_FLOAT("alpha", 1))), .decompose = elu},
    {"celu", "x", .summary = "x above 0, else alpha * (exp(x / alpha) - 1).",
     .attrs = SPECS(DEFAULT(A_FLOAT("alpha", 1))), .decompose = celu},
    {"selu", "x", .summary = "gamma * elu(x).",
     .attrs =
         SPECS(DEFAULT(A_FLOAT("alpha", 1.6732632423543772)), DEFAULT(A_FLOAT("gamma", 1.0507009873554805))),
     .decompose = selu},
    {"hard_sigmoid", "x", .summary = "alpha * x + beta, clipped to [0, 1].",
     .attrs = SPECS(DEFAULT(A_FLOAT("alpha", 0.2)), DEFAULT(A_FLOAT("beta", 0.5))),
     .decompose = hard_sigmoid},
    {"hard_swish", "x", .summary = "x * clip(x / 6 + 1 / 2, 0, 1).", .decompose = hard_swish},
    {"softplus", "x", .summary = "log(1 + exp(x)), without overflow.", .decompose = softplus},
    {"mish", "x", .summary = "x * tanh(softplus(x)).", .decompose = mish},
    {"softsign", "x", .summary = "x / (1 + abs(x)).", .decompose = softsign},
    {"thresholded_relu", "x", .summary = "x above the threshold, else 0.",
     .attrs = SPECS(DEFAULT(A_FLOAT("threshold", 1))), .decompose = thresholded_relu},
    {"shrink", "x", .summary = "0 within the threshold of 0, else x moved toward 0 by bias.",
     .attrs = SPECS(DEFAULT(A_FLOAT("threshold", 0.5)), DEFAULT(A_FLOAT("bias", 0))), .decompose = shrink},
    {.name = NULL},
};
