/* ONNX Runtime's ops on weights of few bits, with a scale for each block. Each is a `dequantize` beside a
 * float op. Weights of four bits become constants of type u4 over the file's own bytes. */
#include "frontend/onnx/mapping.h"
#include "ir/build/body.h"

static int bits_of(const OnnxNode *node)
{
    int64_t bits = onnx_int(node, "bits", 4);
    if (bits != 2 && bits != 4 && bits != 8)
        fail_unsupported(node->env, "of other than 2, 4 or 8 bits");
    return (int)bits;
}

/* The same bytes as a constant of u4, or NULL if only a run gives them. The branches of a merged decoder
 * capture their weights, and then the new constant is captured from the same graph. */
static Value as_nibbles(Value given, Dims shape)
{
    Value bytes = before_capture(given);
    Tensor tensor;
    Value nibbles;
    if (bytes->known.missing)
        nibbles = ConstantMissing(bytes->graph, type_with(U4, shape), bytes->known.missing);
    else if (bytes->known.bytes && !bytes->known.filled && type_is_static(type_with(U4, shape), &tensor)) {
        tensor.data = (void *)bytes->known.bytes;
        nibbles = ConstantIn(bytes->graph, &tensor, bytes->known.blob);
    } else
        return NULL;
    nibbles->name = bytes->name;
    return capture(given->graph, nibbles);
}

/* Reads bytes as numbers of `bits` bits in the given shape. The lowest bits of a byte come first, and each
 * row fills whole bytes. */
static Value unpacked(Value bytes, int bits, Dims shape)
{
    Graph *graph = bytes->graph;
    if (dtype_of(bytes) != U8)
        fail(graph->env, "packed numbers must be u8, not %s", dtype_name(dtype_of(bytes)));
    int last = shape.count - 1;
    Dim each = dim_const(graph, 8 / bits), width = dim_ceildiv(shape.items[last], each);
    Dims padded = dims_replace(graph, shape, last, dim_mul(width, each));
    Value rows = Reshape(bytes, dims_replace(graph, shape, last, width));
    Value numbers = bits == 8 ? rows : bits == 4 ? as_nibbles(bytes, padded) : NULL;
    if (!numbers) {
        Value shifts = Cast(Mul(Iota(graph, each), Number(graph, I64, bits)), U8);
        Value shifted = Pointwise(PRIM_SHIFT_RIGHT, VALUES(InsertAxis(rows, -1), shifts));
        numbers = Reshape(And(shifted, Like(shifted, (1 << bits) - 1)), padded);
    }
    return padded.items[last] == shape.items[last]
               ? numbers
               : Slice(numbers, last, dim_const(graph, 0), shape.items[last], 1);
}

/* One for each scale. They are packed as the weights are, or floats; without them, the middle level is 0. */
static Value zero_points(Value given, int bits, Value scales)
{
    if (!given)
        return Full(scales->graph, U8, shape_of(scales), 1 << (bits - 1));
    return dtype_of(given) == U8 ? unpacked(given, bits, shape_of(scales)) : Reshape(given, shape_of(scales));
}

static Value dequantized(Values operands, int axis, int64_t block, DType to)
{
    return Op("dequantize", operands, ATTRS(A_INT("axis", axis), A_INT("block", block), A_DTYPE("to", to)));
}

static int64_t positive_int(const OnnxNode *node, const char *name)
{
    int64_t value = onnx_required_int(node, name);
    if (value < 1)
        fail(node->env, "'%s' must be 1 or more, not %lld", name, (long long)value);
    return value;
}

/* a[..., k] with zeros up to the length of the weights' rows. */
static Value filled_up(Value a, Dim k, Dim length)
{
    Graph *graph = a->graph;
    require_rank(a, 1, MAX_RANK, "A");
    require_equal(graph, dim_of(a, -1), k, "the last axis of A must have the size K");
    if (length == k)
        return a;
    Dims rest = dims_replace(graph, shape_of(a), rank_of(a) - 1, dim_sub(length, k));
    return Concat(VALUES(a, Full(graph, dtype_of(a), rest, 0)), rank_of(a) - 1);
}

enum { ACCURACY_OF_8_BITS = 4 };

/* Each block along the last axis, rounded to 127 steps up to its largest magnitude. */
static Value rounded_in_blocks(Value x, int64_t block)
{
    int last = rank_of(x) - 1;
    Dim size = dim_const(x->graph, block);
    Value blocks = ReshapeAxes(x, last, last + 1, DIMS(dim_floordiv(dim_of(x, last), size), size));
    Value largest = Reduce(PRIM_REDUCE_MAX, Abs(blocks), INTS(last + 1), true), most = Like(x, INT8_MAX);
    Value gain = Where(Equal(largest, Like(x, 0)), largest, Div(most, largest));
    Value levels = Cast(Round(Mul(blocks, gain)), I8);
    return Reshape(Mul(Cast(levels, dtype_of(x)), Div(largest, most)), shape_of(x));
}

/* a times the transpose of a weight [N, K], whose rows are padded to whole blocks. The input `g_idx` names
 * the block of each column, where those are not in order. */
static Value map_matmul_of_few_bits(OnnxNode *node)
{
    enum { A, WEIGHT, SCALES, ZEROS, GROUPS, BIAS };
    Graph *graph = node->graph;
    if (onnx_int(node, "weight_prepacked", 0))
        fail_unsupported(node->env, "with weights that are packed for a device");
    int bits = bits_of(node);
    int64_t block = positive_int(node, "block_size");
    Dim n = dim_const(graph, positive_int(node, "N")), k = dim_const(graph, positive_int(node, "K"));
    Dim blocks = dim_ceildiv(k, dim_const(graph, block)), zero = dim_const(graph, 0);
    Value a = onnx_input(node, A), groups = onnx_optional(node, GROUPS), bias = onnx_optional(node, BIAS);
    Value levels = unpacked(onnx_input(node, WEIGHT), bits, DIMS(n, dim_mul_int(blocks, block)));
    Value scales = Reshape(onnx_input(node, SCALES), DIMS(n, blocks));
    Value zeros = zero_points(onnx_optional(node, ZEROS), bits, scales);
    if (groups) {
        levels = Slice(levels, 1, zero, dim_of(groups, 0), 1);
        scales = Gather(scales, groups, 1);
        zeros = Gather(zeros, groups, 1);
    }
    Value weight =
        dequantized(VALUES(levels, scales, zeros), 1, groups ? 1 : block, dtype_widened(dtype_of(a)));
    Value x = filled_up(Widened(a), k, dim_of(weight, 1));
    bool has_levels = bits == 4 && !groups && !dtype_is_float(dtype_of(zeros));
    if (onnx_int(node, "accuracy_level", 0) == ACCURACY_OF_8_BITS && has_levels)
        x = rounded_in_blocks(x, block);
    Value y = MatMul(x, MoveAxis(weight, 0, 1));
    return Cast(bias ? Add(y, onnx_broadcast_onto(Widened(bias), y)) : y, dtype_of(a));
}

/* Only the gathered slices are dequantised, unless the blocks lie along the gathered axis. A table of bytes
 * has its numbers packed along its last axis. */
static Value map_gather_from_blocks(OnnxNode *node)
{
    Value table = onnx_input(node, 0), index = onnx_input(node, 1), scales = onnx_input(node, 2),
          zeros = onnx_optional(node, 3);
    int rank = rank_of(table), bits = bits_of(node);
    int gathered = normal_axis(node->graph, onnx_int(node, "gather_axis", 0), rank);
    int blocked = normal_axis(node->graph, onnx_int(node, "quantize_axis", 1), rank);
    int64_t block = onnx_has(node, "block_size") ? positive_int(node, "block_size") : 128;
    require_rank(scales, rank, rank, "scales");
    if (dtype_of(table) == U8) {
        Dim width = dim_mul_int(dim_of(table, -1), 8 / bits);
        table = unpacked(table, bits, dims_replace(node->graph, shape_of(table), rank - 1, width));
        zeros = zero_points(zeros, bits, scales);
    }
    if (blocked == gathered)
        return Gather(dequantized(VALUES(table, scales, zeros), blocked, block, dtype_of(scales)), index,
                      gathered);
    require_equal(node->graph, dim_of(scales, gathered), dim_of(table, gathered),
                  "each slice needs its scales");
    Value parts[] = {table, scales, zeros};
    for (int i = 0; i < COUNT(parts); i++)
        parts[i] = parts[i] ? Gather(parts[i], index, gathered) : NULL;
    blocked += blocked > gathered ? rank_of(index) - 1 : 0;
    return dequantized((Values){parts, COUNT(parts)}, blocked, block, dtype_of(scales));
}

/* The number that a 4-bit code of bitsandbytes stands for. In FP4 that is a float, divided by the largest
 * one. In NF4 it is a quantile of the normal distribution. */
static float code_value(bool is_nf4, int code)
{
    static const float magnitudes[] = {0, 0.0625F, 8, 12, 4, 6, 2, 3};
    static const float quantiles[] = {
        -1,         -0.6961928F, -0.52507305F, -0.39491749F, -0.28444138F, -0.18477343F, -0.091050036F, 0,
        0.0795803F, 0.1609302F,  0.2461123F,   0.33791524F,  0.44070983F,  0.562617F,    0.72295684F,   1};
    return is_nf4 ? quantiles[code] : magnitudes[code % 8] / (code < 8 ? 12.0F : -12.0F);
}

/* The weight [N, K] is one flat list of codes, the first in the high half of a byte. A table gives the two
 * numbers of each byte. */
static Value map_matmul_of_codes(OnnxNode *node)
{
    Graph *graph = node->graph;
    int64_t kind = onnx_required_int(node, "quant_type");
    if ((kind != 0 && kind != 1) || !onnx_int(node, "transB", 1))
        fail_unsupported(node->env, "with other codes than FP4 and NF4, or without transB");
    float pairs[UINT8_MAX + 1][2];
    for (int byte = 0; byte <= UINT8_MAX; byte++) {
        pairs[byte][0] = code_value(kind, byte / 16);
        pairs[byte][1] = code_value(kind, byte % 16);
    }
    Dim n = dim_const(graph, positive_int(node, "N")), k = dim_const(graph, positive_int(node, "K"));
    Value a = onnx_input(node, 0),
          numbers =
              Gather(Constant(graph, &(Tensor){F32, 2, {COUNT(pairs), 2}, pairs}), onnx_input(node, 1), 0);
    numbers = Slice(Flattened(numbers), 0, dim_const(graph, 0), dim_mul(n, k), 1);
    Value weight = dequantized(VALUES(numbers, onnx_input(node, 2)), 0, positive_int(node, "block_size"),
                               dtype_widened(dtype_of(a)));
    return Cast(MatMul(Widened(a), MoveAxis(Reshape(weight, DIMS(n, k)), 0, 1)), dtype_of(a));
}

const OnnxOp onnx_blocked_weight_ops[] = {
    {"com.microsoft.MatMulNBits", .map = map_matmul_of_few_bits},
    {"com.microsoft.GatherBlockQuantized", .map = map_gather_from_blocks},
    {"com.microsoft.MatMulBnb4", map_matmul_of_codes, .ignored = "training_mode"},
    {.name = NULL},
};
