/* ONNX's ops on quantised integers. Their sums of products are taken in f64, where they are exact. */
#include "frontend/onnx/window.h"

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

static Value centred(const OnnxNode *node, int input, int zero_point_input, int axis)
{
    Value x = Cast(onnx_input(node, input), F64), zero_point = onnx_optional(node, zero_point_input);
    return zero_point ? Sub(x, parameter(Cast(zero_point, F64), x, axis)) : x;
}

static Value map_matmul_integer(OnnxNode *node)
{
    return Cast(Cast(MatMul(centred(node, 0, 2, -2), centred(node, 1, 3, -1)), I64), I32);
}

static Value map_conv_integer(OnnxNode *node)
{
    return Cast(Cast(onnx_convolution(node, centred(node, 0, 2, 1), centred(node, 1, 3, 0), NULL), I64), I32);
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

static Value map_qlinear_matmul(OnnxNode *node)
{
    return requantized(node, MatMul(centred(node, LEFT, LEFT_ZERO, -2), centred(node, RIGHT, RIGHT_ZERO, -1)),
                       -2, -1);
}

static Value map_qlinear_conv(OnnxNode *node)
{
    Value bias = onnx_optional(node, BIAS) ? Cast(onnx_input(node, BIAS), F64) : NULL;
    return requantized(
        node,
        onnx_convolution(node, centred(node, LEFT, LEFT_ZERO, 1), centred(node, RIGHT, RIGHT_ZERO, 0), bias),
        1, 1);
}

const OnnxOp onnx_quantized_ops[] = {
    {"QuantizeLinear", .map = map_quantize},
    {"DequantizeLinear", .map = map_dequantize},
    {"DynamicQuantizeLinear", .map_many = map_dynamic_quantize},
    {"MatMulInteger", .map = map_matmul_integer},
    {"ConvInteger", .map = map_conv_integer},
    {"QLinearMatMul", .map = map_qlinear_matmul},
    {"QLinearConv", .map = map_qlinear_conv},
    {.name = NULL},
};
