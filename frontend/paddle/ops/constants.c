/* Paddle's ops that make a tensor from a few numbers. */
#include "frontend/paddle/mapping.h"

static Value map_full(PaddleNode *node)
{
    Type type = type_with(paddle_output_dtype(node), dims_from_ints(node->graph, paddle_ints(node, "shape")));
    return ConstantFilled(node->graph, type, paddle_scalar(node, "value", type.dtype));
}

static Value map_full_int_array(PaddleNode *node)
{
    return paddle_constant(node, "value", I64, INTS(paddle_ints(node, "value").count));
}

static Value map_full_like(PaddleNode *node)
{
    return Expand(paddle_number(node, 1, "value", paddle_output_dtype(node)),
                  shape_of(paddle_input(node, 0)));
}

static Value map_full_with_tensor(PaddleNode *node)
{
    return Expand(paddle_number(node, 0, "value", paddle_output_dtype(node)), paddle_sizes(node, 1, "shape"));
}

/* Paddle leaves the elements open. */
static Value map_empty(PaddleNode *node)
{
    return Full(node->graph, paddle_output_dtype(node), paddle_sizes(node, 0, "shape"), 0);
}

static Value map_assign_value(PaddleNode *node)
{
    return paddle_constant(node, "values", paddle_output_dtype(node), paddle_ints(node, "shape"));
}

static Value map_eye(PaddleNode *node)
{
    Value rows = Iota(node->graph, SizeFrom(paddle_number(node, 0, "num_rows", I64)));
    Value columns = Iota(node->graph, SizeFrom(paddle_number(node, 1, "num_columns", I64)));
    return Equal(InsertAxis(rows, 1), columns);
}

/* Floats are counted in the result's own precision. */
static Value map_arange(PaddleNode *node)
{
    DType result = paddle_output_dtype(node), dtype = dtype_is_float(result) ? dtype_widened(result) : I64;
    Value start = paddle_number(node, 0, "start", dtype), end = paddle_number(node, 1, "end", dtype);
    return Arange(start, end, paddle_number(node, 2, "step", dtype), dtype);
}

static Value map_linspace(PaddleNode *node)
{
    Value start = paddle_number(node, 0, "start", F64),
          span = Sub(paddle_number(node, 1, "stop", F64), start);
    Dim count = SizeFrom(paddle_number(node, 2, "number", I64));
    Dim gaps = dim_max(dim_add_int(count, -1), dim_like(count, 1));
    return Progression(start, Div(span, DimLike(span, gaps)), count);
}

const PaddleOp paddle_constant_ops[] = {
    {"arange", .map = map_arange, .attributes = "end start step"},
    {"assign_value", .map = map_assign_value, .attributes = "shape values"},
    {"empty", .map = map_empty, .attributes = "shape"},
    {"eye", .map = map_eye, .attributes = "num_columns num_rows"},
    {"full", .map = map_full, .attributes = "shape value"},
    {"full_int_array", .map = map_full_int_array, .attributes = "value"},
    {"full_like", .map = map_full_like, .attributes = "value"},
    {"full_with_tensor", .map = map_full_with_tensor, .attributes = "shape"},
    {"linspace", .map = map_linspace},
    {.name = NULL},
};
