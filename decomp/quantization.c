/* Linear quantisation: real = (integer - zero_point) * scale. */
#include "decomp/window.h"

/* Whether the axis is a whole number of blocks. It is then split into [blocks, block], so that the scales
 * broadcast, and need not be repeated for each element. */
static bool has_whole_blocks(const Node *node)
{
    Value x = node->operands[0];
    int64_t block_size = int_attr_from(node, "block", 0);
    if (block_size == 0 || rank_of(x) == MAX_RANK)
        return false;
    Dim rest = dim_mod(dim_of(x, axis_attr(node)), dim_const(node->graph, block_size));
    return facts_prove(node->graph->facts, pred_is(rest, 0));
}

/* x in the given type, and in blocks if they are whole. */
static Value in_blocks(const Node *node, DType dtype)
{
    Value x = Cast(node->operands[0], dtype);
    if (!has_whole_blocks(node))
        return x;
    int axis = axis_attr(node);
    Dim block = dim_const(node->graph, attr_int(node, "block"));
    return ReshapeAxes(x, axis, axis + 1, DIMS(dim_floordiv(dim_of(x, axis), block), block));
}

/* One number, one for each position along the axis, or one for each block along it, to broadcast against
 * the result of `in_blocks`. */
static Value spread(const Node *node, Value parameter)
{
    Graph *graph = node->graph;
    Value x = node->operands[0];
    int64_t block_size = int_attr_from(node, "block", 0);
    if (block_size == 0 && dim_is(element_count(parameter), 1))
        return Reshape(parameter, NO_DIMS);
    int axis = axis_attr(node);
    if (block_size == 0) {
        require_shape(parameter, DIMS(dim_of(x, axis)), "a scale or zero point");
        return Along(parameter, rank_of(x), axis);
    }
    Dim block = dim_const(graph, block_size);
    require_shape(parameter, dims_replace(graph, shape_of(x), axis, dim_ceildiv(dim_of(x, axis), block)),
                  "a scale or zero point");
    if (has_whole_blocks(node))
        return InsertAxis(parameter, axis + 1);
    return Gather(parameter, Div(Iota(graph, dim_of(x, axis)), DimScalar(graph, block)), axis);
}

static Value quantize(Node *node)
{
    Value x = node->operands[0], scale = node->operands[1], zero_point = node->operands[2];
    require_float(scale, "scale");
    DType to = attr_given(node, "to") ? attr_dtype(node, "to") : zero_point ? dtype_of(zero_point) : U8;
    if (!dtype_is_integer(dtype_unpacked(to)))
        fail(node->graph->env, "the result of quantize must have an integer type, not %s", dtype_name(to));
    Value levels = Widened(Round(Div(in_blocks(node, dtype_of(scale)), spread(node, scale))));
    if (zero_point)
        levels = Add(levels, spread(node, Cast(zero_point, dtype_of(levels))));
    return Saturated(Reshape(levels, shape_of(x)), to);
}

/* Every quantised weight is widened by this rule: a cast, a subtraction and a multiplication. */
static Value dequantize(Node *node)
{
    Value scale = node->operands[1], zero_point = node->operands[2];
    require_float(scale, "scale");
    DType working = dtype_widened(dtype_of(scale));
    Value levels = in_blocks(node, working);
    if (zero_point)
        levels = Sub(levels, spread(node, Cast(zero_point, working)));
    DType to = attr_given(node, "to") ? attr_dtype(node, "to") : dtype_of(scale);
    return Cast(Reshape(Mul(levels, spread(node, Cast(scale, working))), shape_of(node->operands[0])), to);
}

static Values dynamic_quantize(Node *node)
{
    Value x = float_operand(node);
    Ints all = ints_range(node->graph, 0, rank_of(x));
    Value low = AtMost(Reduce(PRIM_REDUCE_MIN, x, all, false), 0);
    Value range = Sub(AtLeast(Reduce(PRIM_REDUCE_MAX, x, all, false), 0), low);
    Value scale = Where(IsZero(range), Like(x, 1), Over(range, UINT8_MAX));
    Value zero_point = Cast(Round(Neg(Div(low, scale))), U8);
    return results_of(node,
                      VALUES(Op("quantize", VALUES(x, scale, zero_point), NO_ATTRS), scale, zero_point));
}

/* An 8-bit operand less its zero point, in i32. A vector of zero points runs along `axis`. */
static Value centred(const Node *node, int position, int axis)
{
    Value x = node->operands[position], zero_point = node->operands[2 + position];
    if ((dtype_of(x) != I8 && dtype_of(x) != U8) || (zero_point && dtype_of(zero_point) != dtype_of(x)))
        fail(node->graph->env, "an operand and its zero point must both be i8 or both be u8");
    if (!zero_point)
        return Cast(x, I32);
    if (dim_is(element_count(zero_point), 1))
        zero_point = Reshape(zero_point, NO_DIMS);
    else if (rank_of(zero_point) == 1)
        zero_point = Along(zero_point, rank_of(x), axis);
    return Sub(Cast(x, I32), Expand(Cast(zero_point, I32), shape_of(x)));
}

static Value integer_matmul(Node *node)
{
    Value a = centred(node, 0, -2);
    return MatMul(a, centred(node, 1, -1));
}

static Value integer_convolution(Node *node)
{
    Value x = centred(node, 0, 1);
    return window_conv(node, x, centred(node, 1, 0));
}

#define QUANTIZE_SPECS                                                                                       \
    SPECS(DEFAULT(A_INT("axis", 1)), DEFAULT(A_INT("block", 0)), OPTIONAL("to", ATTR_DTYPE))

const OpDef quantization_ops[] = {
    {"quantize", "x, scale, zero_point?",
     .summary =
         "round(x / scale) + zero_point, saturated. Both are one number, or one for each position along "
         "the axis, or with a block size, of x's shape with one for each block along the axis. "
         "Unless `to` is given, the result has the type of the zero point, or u8.",
     .attrs = QUANTIZE_SPECS, .decompose = quantize},
    {"dequantize", "x, scale, zero_point?",
     .summary = "(x - zero_point) * scale, as in `quantize`; of the scale's type unless `to` is given.",
     .attrs = QUANTIZE_SPECS, .decompose = dequantize},
    {"dynamic_quantize", "x", "y, scale, zero_point",
     .summary = "Quantises to u8 over the least range that holds x and 0.",
     .decompose_many = dynamic_quantize},
    {"integer_matmul", "a, b, a_zero_point?, b_zero_point?",
     .summary =
         "The exact `matmul` in i32 of 8-bit operands less their zero points. A vector of those has one "
         "for each row of a, or for each column of b.",
     .decompose = integer_matmul},
    {"integer_convolution", "x, w, x_zero_point?, w_zero_point?",
     .summary =
         "The exact `convolution` in i32 of 8-bit operands less their zero points. A vector of those has "
         "one for each channel of x, or for each filter of w.",
     .attrs = SPECS(WINDOW_SPECS, DEFAULT(A_INT("groups", 1))), .decompose = integer_convolution},
    {.name = NULL},
};
