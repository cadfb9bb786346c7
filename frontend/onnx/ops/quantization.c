#include "frontend/onnx/ops/quantization.h"

#include "frontend/onnx/ops/windows.h"

#include <stdlib.h>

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

/* a_scale * b_scale: what a unit of the sums is worth. */
static Value unit_of_sums(const OnnxNode *node, Value sums, int a_axis, int b_axis)
{
    Value a_scale = parameter(Cast(onnx_input(node, LEFT_SCALE), F32), sums, a_axis);
    return Mul(a_scale, parameter(Cast(onnx_input(node, RIGHT_SCALE), F32), sums, b_axis));
}

/* round(sums * (unit / y_scale)) + y_zero_point, saturated, for sums in f32. The zero point is the input
 * after the scale. */
static Value requantized(const OnnxNode *node, Value sums, Value unit, int scale_input, int axis)
{
    Value gain = Div(unit, parameter(Cast(onnx_input(node, scale_input), F32), sums, axis));
    Value zero_point = parameter(onnx_input(node, scale_input + 1), sums, axis);
    Value levels = Add(Round(Mul(sums, gain)), Cast(zero_point, F32));
    return Op("quantize", VALUES(levels, Like(levels, 1)), ATTRS(A_DTYPE("to", dtype_of(zero_point))));
}

#define WITH_ZERO_POINTS(node, a, b)                                                                         \
    VALUES(a, b, onnx_optional(node, LEFT_ZERO), onnx_optional(node, RIGHT_ZERO))

static Value map_qlinear_matmul(OnnxNode *node)
{
    Value a = onnx_input(node, LEFT), b = onnx_input(node, RIGHT);
    Value sums = Cast(Op("integer_matmul", WITH_ZERO_POINTS(node, a, b), NO_ATTRS), F32);
    return requantized(node, sums, unit_of_sums(node, sums, -2, -1), Y_SCALE, -2);
}

static bool is_exact_in_f32(Value bias)
{
    Tensor tensor;
    if (dtype_of(bias) != I32 || !bias->known.bytes || !type_is_static(bias->type, &tensor))
        return false;
    for (int64_t i = 0; i < (bias->known.filled ? 1 : tensor_count(&tensor)); i++)
        if (llabs(scalar_load(I32, bias->known.bytes, i).i) > 1 << 24)
            return false;
    return true;
}

/* The i32 sums plus `spread`, which is the bias in a shape that broadcasts, as f32. A target can add a float
 * within the product. A bias that f32 would round is added as an integer instead. */
static Value biased_sums(Value sums, Value bias, Value spread)
{
    if (bias && is_exact_in_f32(bias))
        return Add(Cast(sums, F32), Cast(spread, F32));
    return Cast(bias ? Add(sums, spread) : sums, F32);
}

static Value map_qlinear_conv(OnnxNode *node)
{
    bool channels_last = onnx_int(node, "channels_last", 0);
    Value x = onnx_input(node, LEFT), w = onnx_input(node, RIGHT), bias = onnx_optional(node, BIAS);
    x = channels_last ? MoveAxis(x, -1, 1) : x;
    Value sums = onnx_convolved(node, "integer_convolution", WITH_ZERO_POINTS(node, x, w), NO_ATTRS);
    sums = biased_sums(sums, bias, bias ? Along(bias, rank_of(sums), 1) : NULL);
    Value y = requantized(node, sums, unit_of_sums(node, sums, 1, 1), Y_SCALE, 1);
    return channels_last ? MoveAxis(y, 1, -1) : y;
}

static Value matrix(const OnnxNode *node, int input, const char *transposed)
{
    Value x = onnx_input(node, input);
    require_rank(x, 2, 2, input == LEFT ? "A" : "B");
    return onnx_int(node, transposed, 0) ? MoveAxis(x, 0, 1) : x;
}

/* alpha * (A B + C), with C in the units of the sums. Without a scale for the result, that stays a float. */
static Value map_quantized_gemm(OnnxNode *node)
{
    enum { ADDEND = RIGHT_ZERO + 1, RESULT_SCALE };
    Value a = matrix(node, LEFT, "transA"), b = matrix(node, RIGHT, "transB"),
          c = onnx_optional(node, ADDEND);
    Value sums = Op("integer_matmul", WITH_ZERO_POINTS(node, a, b), NO_ATTRS);
    sums = biased_sums(sums, c, c ? onnx_broadcast_onto(c, sums) : NULL);
    Value unit = unit_of_sums(node, sums, -2, -1);
    unit = Times(unit, onnx_float(node, "alpha", 1));
    return onnx_optional(node, RESULT_SCALE) ? requantized(node, sums, unit, RESULT_SCALE, -2)
                                             : Mul(sums, unit);
}

Value onnx_float_product(Values operands, Value a_scale, Value b_scale, Value bias)
{
    Value sums = Cast(Op("integer_matmul", operands, NO_ATTRS), F32);
    Value gain = Mul(parameter(Cast(a_scale, F32), sums, -1), parameter(Cast(b_scale, F32), sums, -1));
    Value y = Mul(sums, onnx_broadcast_onto(gain, sums));
    return Cast(bias ? Add(y, onnx_broadcast_onto(Cast(bias, F32), y)) : y, dtype_of(a_scale));
}

static Value map_matmul_to_float(OnnxNode *node)
{
    Value a = onnx_input(node, 0), b = onnx_input(node, 1), a_scale = onnx_input(node, 2),
          b_scale = onnx_input(node, 3);
    return onnx_float_product(VALUES(a, b, onnx_optional(node, 4), onnx_optional(node, 5)), a_scale, b_scale,
                              onnx_optional(node, 6));
}

static Value map_dynamic_matmul(OnnxNode *node)
{
    const Value *a = build(node->graph, "dynamic_quantize", VALUES(onnx_input(node, 0)), NO_ATTRS).items;
    Value b = onnx_input(node, 1), b_scale = onnx_input(node, 2);
    return onnx_float_product(VALUES(a[0], b, a[2], onnx_optional(node, 3)), a[1], b_scale,
                              onnx_optional(node, 4));
}

const OnnxOp onnx_quantization_ops[] = {
    {"QuantizeLinear", .map = map_quantize, .ignored = "saturate"},
    {"DequantizeLinear", .map = map_dequantize},
    {"DynamicQuantizeLinear", .map_many = map_dynamic_quantize},
    {"MatMulInteger", onnx_map_directly, .core = "integer_matmul"},
    {"ConvInteger", .map = map_conv_integer},
    {"QLinearMatMul", .map = map_qlinear_matmul},
    {"QLinearConv", .map = map_qlinear_conv},
    {"com.microsoft.QuantizeLinear", .map = map_quantize},
    {"com.microsoft.DequantizeLinear", .map = map_dequantize},
    {"com.microsoft.MatMulIntegerToFloat", .map = map_matmul_to_float},
    {"com.microsoft.DynamicQuantizeMatMul", .map = map_dynamic_matmul},
    {"com.microsoft.QGemm", .map = map_quantized_gemm},
    {"com.microsoft.QLinearConv", .map = map_qlinear_conv},
    {.name = NULL},
};
