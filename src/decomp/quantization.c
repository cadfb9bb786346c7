/* Linear quantisation: real = (integer - zero_point) * scale. */
#include "decomp/idioms.h"

/* One number, one for each position along the axis, or one for each block along it, to broadcast against x.
 */
static Value spread(const Node *node, Value parameter)
{
    Graph *graph = node->graph;
    Value x = node->operands[0];
    if (attr_int(node, "block") == 0 && dim_is(element_count(parameter), 1))
        return Reshape(parameter, NO_DIMS);
    int axis = axis_attr(node);
    if (attr_int(node, "block") == 0) {
        require_shape(parameter, DIMS(dim_of(x, axis)), "a scale or zero point");
        return Along(parameter, rank_of(x), axis);
    }
    Dim block = dim_const(graph, positive_attr(node, "block"));
    require_shape(parameter, dims_replace(graph, shape_of(x), axis, dim_ceildiv(dim_of(x, axis), block)),
                  "a scale or zero point");
    return Gather(parameter, Div(Iota(graph, dim_of(x, axis)), DimScalar(graph, block)), axis);
}

static Value quantize(Node *node)
{
    Value x = node->operands[0], scale = node->operands[1], zero_point = node->operands[2];
    require_float(scale, "scale");
    DType to = attr_dtype(node, "to");
    if (!dtype_is_integer(to))
        fail(node->graph->env, "'to' must be an integer type, not %s", dtype_name(to));
    Value steps = Widened(Round(Div(Cast(x, dtype_of(scale)), spread(node, scale))));
    return Saturated(zero_point ? Add(steps, spread(node, Cast(zero_point, dtype_of(steps)))) : steps, to);
}

static Value dequantize(Node *node)
{
    Value scale = node->operands[1], zero_point = node->operands[2];
    require_float(scale, "scale");
    DType working = dtype_widened(dtype_of(scale));
    Value steps = Cast(node->operands[0], working);
    if (zero_point)
        steps = Sub(steps, spread(node, Cast(zero_point, working)));
    DType to = attr_given(node, "to") ? attr_dtype(node, "to") : dtype_of(scale);
    return Cast(Mul(steps, spread(node, Cast(scale, working))), to);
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

#define GRANULARITY_SPECS DEFAULT(A_INT("axis", 1)), DEFAULT(A_INT("block", 0))

const OpDef quantization_ops[] = {
    {"quantize", "x, scale, zero_point?",
     .summary =
         "round(x / scale) + zero_point, saturated. Both are one number, or one for each position along "
         "the axis, or with a block size, of x's shape with one for each block along the axis.",
     .attrs = SPECS(GRANULARITY_SPECS, DEFAULT(A_DTYPE("to", U8))), .decompose = quantize},
    {"dequantize", "x, scale, zero_point?",
     .summary = "(x - zero_point) * scale, as in `quantize`; of the scale's type unless `to` is given.",
     .attrs = SPECS(GRANULARITY_SPECS, OPTIONAL("to", ATTR_DTYPE)), .decompose = dequantize},
    {"dynamic_quantize", "x", "y, scale, zero_point",
     .summary = "Quantises to u8 over the least range that holds x and 0.",
     .decompose_many = dynamic_quantize},
    {.name = NULL},
};
