/* ONNX's ops on quantised integers. */
#include "frontend/onnx/mapping.h"

static Value map_quantize(OnnxNode *node)
{
    Value scale = onnx_input(node, 1), zero_point = onnx_optional(node, 2);
    DType to = zero_point ? dtype_of(zero_point) : U8;
    if (onnx_int(node, "output_dtype", 0))
        to = onnx_dtype(node, "output_dtype", to);
    if (onnx_int(node, "precision", 0))
        scale = Cast(scale, onnx_dtype(node, "precision", F32));
    if (!dtype_is_float(dtype_of(scale)))
        scale = Cast(scale, F64);
    return Op("quantize", VALUES(onnx_input(node, 0), scale, zero_point),
              ATTRS(A_INT("axis", onnx_int(node, "axis", 1)), A_INT("block", onnx_int(node, "block_size", 0)),
                    A_DTYPE("to", to)));
}

static Value map_dequantize(OnnxNode *node)
{
    DType to = onnx_int(node, "output_dtype", 0) ? onnx_dtype(node, "output_dtype", F32)
                                                 : dtype_of(onnx_input(node, 1));
    return Op("dequantize", onnx_inputs(node),
              ATTRS(A_INT("axis", onnx_int(node, "axis", 1)), A_INT("block", onnx_int(node, "block_size", 0)),
                    A_DTYPE("to", to)));
}

static void map_dynamic_quantize(OnnxNode *node)
{
    onnx_set_outputs(node, build(node->graph, "dynamic_quantize", onnx_inputs(node), NO_ATTRS));
}

/* A vector of scales or zero points runs along `axis` of x; any other shape broadcasts as it is. */
static Value parameter(Value given, Value x, int axis)
{
    if (dim_is(element_count(given), 1))
        return Reshape(given, NO_DIMS);
    return rank_of(given) == 1 ? Along(given, rank_of(x), normal_axis(x->graph, axis, rank_of(x))) : given;
}

static Value map_conv_integer(OnnxNode *node)
{
    return onnx_convolved(node, "integer_convolution", onnx_inputs(node), NO_ATTRS);
}

enum { LEFT, LEFT_SCALE, LEFT_ZERO, RIGHT, RIGHT_SCALE, RIGHT_ZERO, Y_SCALE, Y_ZERO, BIAS };

/* round(sums * (a_scale * b_scale / y_scale)) + y_zero_point, saturated. */
static Value requantized(const OnnxNode *node, Value sums, int a_axis, int b_axis)
{
    Value a_scale = parameter(Cast(onnx_input(node, LEFT_SCALE), F32), sums, a_axis);
    Value b_scale = parameter(Cast(onnx_input(node, RIGHT_SCALE), F32), sums, b_axis);
    Value gain = Div(Mul(a_scale, b_scale), parameter(Cast(onnx_input(node, Y_SCALE), F32), sums, a_axis));
    Value zero_point = parameter(onnx_input(node, Y_ZERO), sums, a_axis);
    Value steps = Add(Round(Mul(Cast(sums, F32), gain)), Cast(zero_point, F32));
    return Op("quantize", VALUES(steps, Like(steps, 1)), ATTRS(A_DTYPE("to", dtype_of(zero_point))));
}

#define INTEGER_OPERANDS(node)                                                                               \
    VALUES(onnx_input(node, LEFT), onnx_input(node, RIGHT), onnx_optional(node, LEFT_ZERO),                  \
           onnx_optional(node, RIGHT_ZERO))

static Value map_qlinear_matmul(OnnxNode *node)
{
    return requantized(node, Op("integer_matmul", INTEGER_OPERANDS(node), NO_ATTRS), -2, -1);
}

static Value map_qlinear_conv(OnnxNode *node)
{
    Value sums = onnx_convolved(node, "integer_convolution", INTEGER_OPERANDS(node), NO_ATTRS);
    Value bias = onnx_optional(node, BIAS);
    return requantized(node, bias ? Add(sums, Along(bias, rank_of(sums), 1)) : sums, 1, 1);
}

const OnnxOp onnx_quantized_ops[] = {
    {"QuantizeLinear", .map = map_quantize, .ignored = CHOICES("saturate")},
    {"DequantizeLinear", .map = map_dequantize},
    {"DynamicQuantizeLinear", .map_many = map_dynamic_quantize},
    {"MatMulInteger", onnx_map_directly, .core = "integer_matmul"},
    {"ConvInteger", .map = map_conv_integer},
    {"QLinearMatMul", .map = map_qlinear_matmul},
    {"QLinearConv", .map = map_qlinear_conv},
    {.name = NULL},
};
