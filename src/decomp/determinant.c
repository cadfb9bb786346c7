/* The determinant, by Gaussian elimination with partial pivoting, unrolled over the columns. */
#include "decomp/idioms.h"

static Value determinant(Node *node)
{
    Value x = float_operand(node);
    require_rank(x, 2, MAX_RANK, "x");
    int rows = rank_of(x) - 2, columns = rows + 1;
    Dim size = require_equal(node->graph, dim_of(x, rows), dim_of(x, columns), "a matrix must be square");
    Dim zero = dim_const(node->graph, 0), one = dim_const(node->graph, 1);
    Value product = Full(node->graph, dtype_of(x), dims_between(x, 0, rows), 1);
    for (int left = unrolled_steps(node, size, "the size of the matrix"); left > 0; left--) {
        Dim rest = dim_const(node->graph, left - 1);
        Value best = ArgMax(Abs(Pick(x, columns, 0)), rows), chosen = InsertAxis(InsertAxis(best, -1), -1);
        Value is_chosen = Equal(Positions(x, rows), chosen);
        Value pivot_row = Sum(OrZero(is_chosen, x), INTS(rows), true),
              pivot = Take(pivot_row, columns, zero, one);
        Value factor = Reshape(pivot, shape_of(product));
        product = Mul(product, Where(IsZero(best), factor, Neg(factor)));
        Value others = Take(Where(is_chosen, Take(x, rows, zero, one), x), rows, one, rest);
        Value ratios = Div(Take(others, columns, zero, one), Where(IsZero(pivot), Like(x, 1), pivot));
        x = Take(Sub(others, Mul(ratios, pivot_row)), columns, one, rest);
    }
    return as_first_operand(node, product);
}

const OpDef determinant_ops[] = {
    {"determinant", "x", .summary = "The determinant of each matrix x[..., n, n], for a constant n.",
     .decompose = determinant},
    {.name = NULL},
};
