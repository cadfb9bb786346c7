/* Ops on the matrices in the last two axes. */
#include "decomp/reading.h"

static Value bmm(Node *node)
{
    Value a = node->operands[0], b = node->operands[1];
    require_rank(a, 3, 3, "a");
    require_rank(b, 3, 3, "b");
    require_equal(node->graph, dim_of(a, 0), dim_of(b, 0), "the batch sizes of bmm must be equal");
    return MatMul(a, b);
}

/* column - row */
static Value diagonal_numbers(Value x)
{
    return Sub(Positions(x, rank_of(x) - 1), Positions(x, rank_of(x) - 2));
}

static Value triangle(Node *node)
{
    Value x = node->operands[0];
    require_rank(x, 2, MAX_RANK, "x");
    Value diagonal = node->operands[1] ? Reshape(index_operand(node, 1, "diagonal"), NO_DIMS)
                                       : Number(node->graph, I64, 0);
    Value offsets = diagonal_numbers(x);
    return OrZero(attr_bool(node, "upper") ? LessEqual(diagonal, offsets) : LessEqual(offsets, diagonal), x);
}

static Value eye_like(Node *node)
{
    Value x = node->operands[0];
    require_rank(x, 2, 2, "x");
    Dim diagonal = attr_given(node, "diagonal") ? attr_dim(node, "diagonal") : dim_const(node->graph, 0);
    return Equal(diagonal_numbers(x), DimScalar(node->graph, diagonal));
}

/* The shape holds for any size, also where the elimination cannot be unrolled. */
static void infer_determinant(Node *node)
{
    Value x = node->operands[0];
    require_float(x, "x");
    require_rank(x, 2, MAX_RANK, "x");
    require_equal(node->graph, dim_of(x, -2), dim_of(x, -1), "a matrix must be square");
    node_add_result(node, type_with(dtype_of(x), dims_between(x, 0, rank_of(x) - 2)));
}

/* Gaussian elimination with partial pivoting, unrolled over the columns. */
static Value determinant(Node *node)
{
    Value x = float_operand(node);
    int rows = rank_of(x) - 2, columns = rows + 1;
    Dim zero = dim_const(node->graph, 0), one = dim_const(node->graph, 1);
    Value product = Full(node->graph, dtype_of(x), dims_between(x, 0, rows), 1);
    for (int left = unrolled_count(node, dim_of(x, rows), "the size of the matrix"); left > 0; left--) {
        Dim rest = dim_const(node->graph, left - 1);
        Value best = ArgMax(Abs(Pick(x, columns, 0)), rows), chosen = InsertAxis(InsertAxis(best, -1), -1);
        Value is_chosen = Equal(Positions(x, rows), chosen);
        Value pivot_row = Sum(OrZero(is_chosen, x), INTS(rows), true),
              pivot = Take(pivot_row, columns, zero, one);
        Value factor = Reshape(pivot, shape_of(product));
        product = Mul(product, Where(IsZero(best), factor, Neg(factor)));
        Value others = Take(Where(is_chosen, Take(x, rows, zero, one), x), rows, one, rest);
        Value ratios = Div(Take(others, columns, zero, one), WithoutZeros(pivot));
        x = Take(Sub(others, Mul(ratios, pivot_row)), columns, one, rest);
    }
    return as_first_operand(node, product);
}

static int64_t determinant_nodes(const Node *node)
{
    enum { FOR_A_COLUMN = 28 };
    return FOR_A_COLUMN * unrolled_if_constant(dim_of(node->operands[0], -1));
}

const OpDef matrix_ops[] = {
    {"determinant", "x", .summary = "The determinant of each matrix x[..., n, n], for a constant n.",
     .infer = infer_determinant, .decompose = determinant, .least_nodes = determinant_nodes},
    {"bmm", "a, b", .summary = "[B, M, K] times [B, K, N]. The batch does not broadcast.", .decompose = bmm},
    {"triangle", "x, diagonal?",
     .summary = "Keeps the upper or lower triangle of each matrix, up to that diagonal (or 0).",
     .attrs = SPECS(DEFAULT(A_BOOL("upper", true))), .decompose = triangle},
    {"eye_like", "x",
     .summary = "Booleans of the shape of a matrix, true where column - row is `diagonal` (or 0).",
     .attrs = SPECS(OPTIONAL("diagonal", ATTR_DIM)), .decompose = eye_like},
    {.name = NULL},
};
