/* Paddle's matrix products. */
#include "frontend/paddle/mapping.h"

static Value matrix_operand(const PaddleNode *node, int index, const char *transposed)
{
    Value x = paddle_input(node, index);
    return paddle_bool(node, transposed, false) && rank_of(x) > 1 ? MoveAxis(x, -1, -2) : x;
}

static Value map_matmul(PaddleNode *node)
{
    return MatMul(matrix_operand(node, 0, "transpose_x"), matrix_operand(node, 1, "transpose_y"));
}

static Value map_addmm(PaddleNode *node)
{
    Value addend = paddle_input(node, 0), product = MatMul(paddle_input(node, 1), paddle_input(node, 2));
    return Add(Times(product, paddle_float(node, "alpha", 1)), Times(addend, paddle_float(node, "beta", 1)));
}

static Value map_dot(PaddleNode *node)
{
    Value a = paddle_input(node, 0), b = paddle_input(node, 1);
    require_type(b, a->type, "the second operand");
    return Sum(Mul(Widened(a), Widened(b)), INTS(-1), false);
}

static Value map_einsum(PaddleNode *node)
{
    return Op("einsum", paddle_list(node, 0),
              ATTRS(A_STRING("equation", paddle_string(node, "equation", NULL))));
}

const PaddleOp paddle_product_ops[] = {
    {"addmm", .map = map_addmm, .attributes = "beta alpha"},
    {"dot", .map = map_dot},
    {"einsum", .map = map_einsum, .attributes = "equation"},
    {"matmul", .map = map_matmul, .attributes = "transpose_x transpose_y"},
    {.name = NULL},
};
