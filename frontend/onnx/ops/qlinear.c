/* ONNX Runtime's QLinear ops, other than the products. Each dequantises its operands, applies a float op, and
 * quantises the result. An operand is three inputs in a row: its integers, its scale and its zero point. */
#include "frontend/onnx/mapping.h"
#include "frontend/onnx/ops/windows.h"

enum { INPUTS_OF_AN_OPERAND = 3 };

static Value real_operand(const OnnxNode *node, int first)
{
    Value x = onnx_input(node, first), scale = onnx_input(node, first + 1);
    return Op("dequantize", VALUES(x, scale, onnx_optional(node, first + 2)), NO_ATTRS);
}

/* The zero point is the input after the scale. The result has the element type of the input `like`. */
static Value quantized(const OnnxNode *node, Value y, int scale_input, int like)
{
    Value scale = onnx_input(node, scale_input), zero_point = onnx_optional(node, scale_input + 1);
    return Op("quantize", VALUES(y, scale, zero_point),
              ATTRS(A_DTYPE("to", dtype_of(onnx_input(node, like)))));
}

static Value map_binary(OnnxNode *node)
{
    Value a = real_operand(node, 0), b = real_operand(node, INPUTS_OF_AN_OPERAND);
    return quantized(node, Pointwise((Primitive)node->op->variant, VALUES(a, b)), 2 * INPUTS_OF_AN_OPERAND,
                     0);
}

static Value unary_result(const OnnxNode *node, Value y)
{
    return quantized(node, y, INPUTS_OF_AN_OPERAND, 0);
}

static Value map_sigmoid(OnnxNode *node)
{
    return unary_result(node, Sigmoid(real_operand(node, 0)));
}

static Value map_leaky_relu(OnnxNode *node)
{
    Attrs slope = ATTRS(A_FLOAT("alpha", onnx_float(node, "alpha", 0.01)));
    return unary_result(node, Op("leaky_relu", VALUES(real_operand(node, 0)), slope));
}

/* The attribute `opset` says which Softmax it stands for. ONNX Runtime multiplies by floor(1 / y_scale). */
static Value map_softmax(OnnxNode *node)
{
    Value x = real_operand(node, 0), scale = onnx_input(node, INPUTS_OF_AN_OPERAND);
    bool joins_axes = onnx_required_int(node, "opset") < 13;
    int axis = onnx_axis(node, -1, rank_of(x));
    Value rows = joins_axes ? MergeAxes(x, axis, rank_of(x)) : x;
    Value y = Reshape(Op("softmax", VALUES(rows), ATTRS(A_INT("axis", axis))), shape_of(x));
    scale = Reshape(scale, NO_DIMS);
    return unary_result(node, Mul(y, Mul(Floor(Div(Like(scale, 1), scale)), scale)));
}

static Value map_where(OnnxNode *node)
{
    Value a = real_operand(node, 1), b = real_operand(node, 1 + INPUTS_OF_AN_OPERAND);
    return quantized(node, Where(onnx_input(node, 0), a, b), 1 + 2 * INPUTS_OF_AN_OPERAND, 1);
}

/* The scale and the zero point of the result come first. */
static Value map_concat(OnnxNode *node)
{
    enum { FIRST_OPERAND = 2 };
    VEC(Value) parts = {0};
    int first = FIRST_OPERAND;
    do
        PUSH(node->arena, &parts, real_operand(node, first));
    while ((first += INPUTS_OF_AN_OPERAND) < node->input_count);
    int axis = normal_axis(node->graph, onnx_required_int(node, "axis"), rank_of(parts.items[0]));
    return quantized(node, Concat((Values){parts.items, parts.count}, axis), 0, FIRST_OPERAND);
}

enum { GLOBAL = 1 };

static Value map_average_pool(OnnxNode *node)
{
    bool channels_last = onnx_int(node, "channels_last", 0), is_global = node->op->variant == GLOBAL;
    Value x = real_operand(node, 0);
    require_rank(x, 3, MAX_RANK, "x");
    x = channels_last ? MoveAxis(x, -1, 1) : x;
    Value y =
        is_global ? Mean(x, ints_range(node->graph, 2, rank_of(x)), true) : onnx_average_pooled(node, x);
    return unary_result(node, channels_last ? MoveAxis(y, 1, -1) : y);
}

static Value map_reduce_mean(OnnxNode *node)
{
    Value x = real_operand(node, 0);
    Ints axes = onnx_ints(node, "axes");
    axes = axes.count ? axes : ints_range(node->graph, 0, rank_of(x));
    return unary_result(node, Mean(x, axes, onnx_int(node, "keepdims", 1)));
}

const OnnxOp onnx_qlinear_ops[] = {
    {"com.microsoft.QLinearAdd", map_binary, .variant = PRIM_ADD},
    {"com.microsoft.QLinearMul", map_binary, .variant = PRIM_MUL},
    {"com.microsoft.QLinearSigmoid", .map = map_sigmoid},
    {"com.microsoft.QLinearLeakyRelu", .map = map_leaky_relu},
    {"com.microsoft.QLinearSoftmax", .map = map_softmax},
    {"com.microsoft.QLinearWhere", .map = map_where},
    {"com.microsoft.QLinearConcat", .map = map_concat},
    {"com.microsoft.QLinearAveragePool", .map = map_average_pool},
    {"com.microsoft.QLinearGlobalAveragePool", map_average_pool, .variant = GLOBAL},
    {"com.microsoft.QLinearReduceMean", .map = map_reduce_mean},
    {.name = NULL},
};
