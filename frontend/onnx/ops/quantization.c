/* ONNX's ops on quantised integers. */
#include "frontend/onnx/mapping.h"
#include "frontend/onnx/ops/windows.h"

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
    Value levels = Add(Round(Mul(Cast(sums, F32), gain)), Cast(zero_point, F32));
    return Op("quantize", VALUES(levels, Like(levels, 1)), ATTRS(A_DTYPE("to", dtype_of(zero_point))));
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

/* (a - a_zero_point) (b - b_zero_point) * (a_scale * b_scale) + bias, on the operands of `integer_matmul`. */
static Value float_product(Values operands, Value a_scale, Value b_scale, Value bias)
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
    return float_product(VALUES(a, b, onnx_optional(node, 4), onnx_optional(node, 5)), a_scale, b_scale,
                         onnx_optional(node, 6));
}

static Value map_dynamic_matmul(OnnxNode *node)
{
    const Value *a = build(node->graph, "dynamic_quantize", VALUES(onnx_input(node, 0)), NO_ATTRS).items;
    Value b = onnx_input(node, 1), b_scale = onnx_input(node, 2);
    return float_product(VALUES(a[0], b, a[2], onnx_optional(node, 3)), a[1], b_scale,
                         onnx_optional(node, 4));
}

/* The first `count` numbers of `bits` bits in each of `rows` rows of bytes. The lowest bits come first. */
static Value unpacked(Value bytes, int bits, Dim rows, Dim count)
{
    Graph *graph = bytes->graph;
    Dim each = dim_const(graph, 8 / bits), width = dim_ceildiv(count, each);
    Value shifts = Cast(Mul(Iota(graph, each), Number(graph, I64, bits)), U8);
    Value shifted =
        Pointwise(PRIM_SHIFT_RIGHT, VALUES(Reshape(bytes, DIMS(rows, width, dim_const(graph, 1))), shifts));
    Value numbers = Reshape(And(shifted, Like(shifted, (1 << bits) - 1)), DIMS(rows, dim_mul(width, each)));
    return Slice(numbers, 1, dim_const(graph, 0), count, 1);
}

/* a times the transpose of a weight [N, K] of few bits, with a scale and a zero point for each block of a
 * row. */
static Value map_matmul_of_few_bits(OnnxNode *node)
{
    Graph *graph = node->graph;
    int64_t bits = onnx_int(node, "bits", 4);
    if ((bits != 2 && bits != 4 && bits != 8) || onnx_int(node, "weight_prepacked", 0))
        fail_unsupported(node->env, "of other than 2, 4 or 8 bits, or packed for a device");
    Value a = onnx_input(node, 0), scales = Widened(onnx_input(node, 2));
    Value zeros = onnx_optional(node, 3), bias = onnx_optional(node, 5);
    Dim n = dim_const(graph, onnx_required_int(node, "N")),
        k = dim_const(graph, onnx_required_int(node, "K"));
    Dim block = dim_const(graph, onnx_required_int(node, "block_size")), blocks = dim_ceildiv(k, block);
    Dims per_block = DIMS(n, blocks, dim_const(graph, 1)), whole = DIMS(n, dim_mul(blocks, block));
    if (zeros && dtype_of(zeros) == U8)
        zeros = unpacked(zeros, (int)bits, n, blocks);
    zeros = zeros ? Reshape(Cast(zeros, dtype_of(scales)), per_block) : Like(scales, 1 << (bits - 1));
    Value levels =
        Reshape(unpacked(onnx_input(node, 1), (int)bits, n, whole.items[1]), DIMS(n, blocks, block));
    Value weight =
        Reshape(Mul(Sub(Cast(levels, dtype_of(scales)), zeros), Reshape(scales, per_block)), whole);
    Value y = MatMul(Widened(a), MoveAxis(Slice(weight, 1, dim_const(graph, 0), k, 1), 0, 1));
    return Cast(bias ? Add(y, onnx_broadcast_onto(Widened(bias), y)) : y, dtype_of(a));
}

const OnnxOp onnx_quantization_ops[] = {
    {"QuantizeLinear", .map = map_quantize, .ignored = CHOICES("saturate")},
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
    {"com.microsoft.MatMulNBits", map_matmul_of_few_bits, .ignored = CHOICES("accuracy_level")},
    {.name = NULL},
};
