#include "frontend/onnx/ops/activations.h"

#include <math.h>

#include <string.h>

/* Gives the op those of its float attributes that the node has. The defaults are ONNX's. */
static Attr float_if_present(const OnnxNode *node, const char *onnx_name, const char *name)
{
    return (Attr)A_FLOAT(onnx_has(node, onnx_name) ? name : NULL, onnx_float(node, onnx_name, 0));
}

static Value map_with_parameters(OnnxNode *node)
{
    return Op(node->op->core, VALUES(onnx_input(node, 0)),
              ATTRS(float_if_present(node, "alpha", "alpha"), float_if_present(node, "beta", "beta"),
                    float_if_present(node, "gamma", "gamma"), float_if_present(node, "bias", "bias"),
                    float_if_present(node, "lambd", "threshold")));
}

static Value map_thresholded_relu(OnnxNode *node)
{
    return Op("thresholded_relu", VALUES(onnx_input(node, 0)),
              ATTRS(float_if_present(node, "alpha", "threshold")));
}

enum { QUICK = 1, APPROXIMATE };

/* x * sigmoid(alpha * x) */
static Value swish(const OnnxNode *node, Value x, double usual_alpha)
{
    return Mul(x, Sigmoid(Times(x, onnx_float(node, "alpha", usual_alpha))));
}

static Value map_swish(OnnxNode *node)
{
    Value x = onnx_input(node, 0);
    return Cast(swish(node, Widened(x), node->op->variant == QUICK ? 1.702 : 1), dtype_of(x));
}

/* The activation of the first input, times the second. */
static Value map_gated(OnnxNode *node)
{
    Value gate = onnx_input(node, 0), linear = onnx_input(node, 1);
    require_type(linear, gate->type, "the second input");
    bool approximate = onnx_choice(node, "approximate", CHOICES("none", "tanh"));
    Value open = node->op->core
                     ? Op(node->op->core, VALUES(Widened(gate)), ATTRS(A_BOOL("approximate", approximate)))
                     : swish(node, Widened(gate), 1);
    return Cast(Mul(open, Widened(linear)), dtype_of(gate));
}

/* A bound that is NaN bounds nothing, as `open` does. */
static Value clip_bound(const OnnxNode *node, const char *name, int input, double open)
{
    Value bound = onnx_has(node, name) ? Like(onnx_input(node, 0), onnx_float(node, name, 0))
                                       : onnx_optional(node, input);
    if (!bound)
        return NULL;
    bound = Reshape(bound, NO_DIMS);
    Scalar known;
    if (!dtype_is_float(dtype_of(bound)) || (known_uniform(bound, &known) && !isnan(known.f)))
        return bound;
    return Where(Equal(bound, bound), bound, Like(bound, open));
}

static Value map_clip(OnnxNode *node)
{
    Value x = onnx_input(node, 0), low = clip_bound(node, "min", 1, -INFINITY);
    return Op("clip", VALUES(x, low, clip_bound(node, "max", 2, INFINITY)), NO_ATTRS);
}

/* Before opset 7, a vector of slopes has one for each channel. */
static Value map_prelu(OnnxNode *node)
{
    Value x = onnx_input(node, 0), slope = onnx_input(node, 1);
    if (node->opset < 7 && rank_of(slope) == 1 && rank_of(x) > 2)
        slope = Along(slope, rank_of(x), 1);
    return Op("prelu", VALUES(x, slope), NO_ATTRS);
}

static Value map_is_inf(OnnxNode *node)
{
    return Op("is_inf", VALUES(onnx_input(node, 0)),
              ATTRS(A_BOOL("positive", onnx_int(node, "detect_positive", 1)),
                    A_BOOL("negative", onnx_int(node, "detect_negative", 1))));
}

/* The bias is optional, and has one number for each position on the last axis. */
static Value biased(const OnnxNode *node, Value x, int bias_input)
{
    Value bias = onnx_optional(node, bias_input);
    if (bias)
        require_shape(bias, DIMS(dim_of(x, -1)), "bias");
    return bias ? Add(x, bias) : x;
}

static Value gelu(const OnnxNode *node, Value x)
{
    return Op("gelu", VALUES(x), ATTRS(A_BOOL("approximate", node->op->variant == APPROXIMATE)));
}

static Value map_biased_gelu(OnnxNode *node)
{
    return gelu(node, biased(node, onnx_input(node, 0), 1));
}

static Value map_gelu_of_product(OnnxNode *node)
{
    Value x = onnx_input(node, 0);
    return gelu(node, biased(node, MatMul(x, onnx_input(node, 1)), 2));
}

/* The first half of the last axis, times the GELU of the second. */
static Value map_split_gelu(OnnxNode *node)
{
    Value x = biased(node, onnx_input(node, 0), 1);
    Dim half = dim_floordiv_int(dim_of(x, -1), 2);
    const Value *halves = SplitInto(x, rank_of(x) - 1, DIMS(half, half));
    return Mul(halves[0], gelu(node, halves[1]));
}

static Value map_bias_add(OnnxNode *node)
{
    Value x = biased(node, onnx_input(node, 0), 1);
    return Add(x, onnx_broadcast_onto(onnx_input(node, 2), x));
}

Value onnx_activated(const OnnxNode *node, Value x, Floats parameters)
{
    static const struct {
        const char *name, *core;
        int parameter_count;
    } known[] = {{"", "identity", 0},
                 {"Relu", "relu", 0},
                 {"Tanh", "tanh", 0},
                 {"Sigmoid", "sigmoid", 0},
                 {"Softplus", "softplus", 0},
                 {"Softsign", "softsign", 0},
                 {"HardSwish", "hard_swish", 0},
                 {"Elu", "elu", 1},
                 {"LeakyRelu", "leaky_relu", 1},
                 {"HardSigmoid", "hard_sigmoid", 2}};
    const char *name = onnx_string(node, "activation", "");
    const double *given = parameters.items;
    int count = parameters.count;
    if (strcmp(name, "Clip") == 0 && count == 2)
        return Op("clip", VALUES(x, Like(x, given[0]), Like(x, given[1])), NO_ATTRS);
    for (int i = 0; i < COUNT(known); i++)
        if (strcmp(name, known[i].name) == 0 && count == known[i].parameter_count)
            return Op(known[i].core, VALUES(x),
                      ATTRS(A_FLOAT(count > 0 ? "alpha" : NULL, count > 0 ? given[0] : 0),
                            A_FLOAT(count > 1 ? "beta" : NULL, count > 1 ? given[1] : 0)));
    fail_unsupported(node->env, "with the activation '%.60s' of %d parameters", name, count);
}

const OnnxOp onnx_activation_ops[] = {
    {"Acos", onnx_map_directly, .core = "acos"},
    {"Acosh", onnx_map_directly, .core = "acosh"},
    {"Asin", onnx_map_directly, .core = "asin"},
    {"Asinh", onnx_map_directly, .core = "asinh"},
    {"Atan", onnx_map_directly, .core = "atan"},
    {"Atanh", onnx_map_directly, .core = "atanh"},
    {"Cosh", onnx_map_directly, .core = "cosh"},
    {"Sinh", onnx_map_directly, .core = "sinh"},
    {"Tan", onnx_map_directly, .core = "tan"},
    {"Sign", onnx_map_directly, .core = "sign"},
    {"Reciprocal", onnx_map_directly, .core = "reciprocal"},
    {"IsNaN", onnx_map_directly, .core = "is_nan"},
    {"PRelu", .map = map_prelu},
    {"HardSwish", onnx_map_directly, .core = "hard_swish"},
    {"Mish", onnx_map_directly, .core = "mish"},
    {"Softplus", onnx_map_directly, .core = "softplus"},
    {"Softsign", onnx_map_directly, .core = "softsign"},
    {"Celu", map_with_parameters, .core = "celu"},
    {"Elu", map_with_parameters, .core = "elu"},
    {"Selu", map_with_parameters, .core = "selu"},
    {"HardSigmoid", map_with_parameters, .core = "hard_sigmoid"},
    {"LeakyRelu", map_with_parameters, .core = "leaky_relu"},
    {"Shrink", map_with_parameters, .core = "shrink"},
    {"Swish", .map = map_swish},
    {"ThresholdedRelu", .map = map_thresholded_relu},
    {"SwiGLU", .map = map_gated},
    {"GeGLU", map_gated, .core = "gelu"},
    {"Clip", .map = map_clip},
    {"IsInf", .map = map_is_inf},
    {"com.microsoft.Gelu", .map = map_biased_gelu},
    {"com.microsoft.BiasGelu", .map = map_biased_gelu},
    {"com.microsoft.FastGelu", map_biased_gelu, .variant = APPROXIMATE},
    {"com.microsoft.QuickGelu", map_swish, .variant = QUICK},
    {"com.microsoft.GemmFastGelu", map_gelu_of_product, .variant = APPROXIMATE},
    {"com.microsoft.BiasSplitGelu", .map = map_split_gelu},
    {"com.microsoft.BiasAdd", .map = map_bias_add},
    {.name = NULL},
};
