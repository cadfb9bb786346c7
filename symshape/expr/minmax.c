#include "symshape/expr/minmax.h"

static bool has_few_cases(Dim dim)
{
    return is_minmax(dim) && dim->operands.count <= FEW_CASES;
}

/* (k*dim + rest) // divisor. If `dim` is a min or a max, this is applied to each of its operands. */
static Dim map_cases(Dim dim, Num k, Dim rest, Dim divisor)
{
    Dims given = has_few_cases(dim) ? dim->operands : (Dims){&dim, 1};
    Dim cases[FEW_CASES];
    for (int i = 0; i < given.count; i++)
        cases[i] = dim_floordiv(dim_add(poly_scale(given.items[i], k), rest), divisor);
    bool is_min = (dim->kind == NODE_MIN) == (num_sign(k) > 0);
    return given.count == 1 ? cases[0] : dim_choice(is_min ? NODE_MIN : NODE_MAX, (Dims){cases, given.count});
}

Dim minmax_absorbing(Dim sum, int index)
{
    Term term = sum->terms[index];
    if (!has_few_cases(term.monomial))
        return sum;
    return map_cases(term.monomial, term.coefficient, poly_without_term(sum, index), dim_like(sum, 1));
}

/* Moves a min or a max out of the last and deepest term, through its divisions. */
static Dim lifted(Dim dim)
{
    int last = dim->term_count - 1;
    if (last < 0)
        return dim;
    Term term = dim->terms[last];
    if (!is_constant_division(term.monomial))
        return minmax_absorbing(dim, last);
    Dims division = term.monomial->operands;
    Dim quotient = map_cases(lifted(division.items[0]), num_of(1), dim_like(dim, 0), division.items[1]);
    return map_cases(quotient, term.coefficient, poly_without_term(dim, last), dim_like(dim, 1));
}

Dim minmax_flattened(Dim dim)
{
    if (!has_few_cases(dim) || dim->depth < 2)
        return dim;
    Dim operands[FEW_CASES];
    for (int i = 0; i < dim->operands.count; i++) {
        Dim operand = lifted(dim->operands.items[i]);
        operands[i] = is_minmax(operand) && operand->kind != dim->kind ? dim->operands.items[i] : operand;
    }
    return dim_choice(dim->kind, (Dims){operands, dim->operands.count});
}
