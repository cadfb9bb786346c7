/* Dims as polynomials in their atoms: the algebra that the normal form and the prover share. */
#ifndef DIMC_SYMSHAPE_POLY_H
#define DIMC_SYMSHAPE_POLY_H

#include "symshape/expr/node.h"

/* A sum under construction. Short ones need no memory, so it must not be copied. */
enum { INLINE_TERMS = 16 };
typedef struct Sum {
    DimPool *pool;
    VEC(Term) terms;
    Num constant;
    Term inline_terms[INLINE_TERMS];
} Sum;

void sum_begin(Sum *sum, DimPool *pool);
void sum_add(Sum *sum, Num coefficient, Dim dim);
Dim sum_finish(Sum *sum);

Dim poly_scale(Dim dim, Num factor);
Dim poly_without_constant(Dim dim);
Dim poly_without_term(Dim dim, int index);
Num poly_content(Dim dim); /* the greatest common divisor of the coefficients, without the constant */
/* Divides the coefficients by `divisor`, which must be exact, and the constant too, rounding down. */
Dim poly_divide_terms(Dim dim, Num divisor);

/* The normalised sum of a dim: dim = scale * sum + a constant, where the sum has no constant and no common
 * factor, and its first coefficient is positive. That of 7 - 2*a - 4*b is a + 2*b, with the scale -2. */
Dim poly_normalised_sum(Dim dim, Num *scale);

static inline bool poly_leads_negative(Dim dim)
{
    return dim->term_count && num_sign(dim->terms[0].coefficient) < 0;
}

/* Whether a and `sign` * b differ only in their constants. */
bool poly_same_terms(Dim a, Dim b, int sign);

/* The position of the only term whose monomial passes `test`, or -1. */
int poly_only_term(Dim dim, bool (*test)(Dim monomial));

/* The position of the only division by a constant, if its coefficient is 1 or -1. Else -1. */
int poly_lone_division(Dim dim);

/* The terms that have `atom` as a factor, divided by it once: that of a in 2*a*b + a + c is 2*b + 1. */
Dim poly_cofactor(Dim dim, Dim atom);

/* a = quotient * b + remainder, for any b but 0. Returns the quotient. */
Dim poly_divide(Dim a, Dim b, Dim *remainder);
Dim poly_divide_exactly(Dim a, Dim b); /* or NULL */

/* A factor of `dim` other than a constant or a multiple of itself, or NULL if none is found. */
Dim poly_find_factor(Dim dim);

/* The sum with each of its atoms replaced, in `pool`. */
typedef Dim (*DimMap)(void *user, Dim dim);
Dim poly_map_atoms(DimPool *pool, Dim dim, DimMap map, void *user);
/* The dim with `value` wherever `atom` is a factor of one of its terms. */
Dim poly_with_atom(Dim dim, Dim atom, Dim value);
/* The first factor of a term that holds `symbol` and is not the symbol itself, or NULL. */
Dim poly_atom_around(Dim dim, Dim symbol);

/* The normal form of an atom with its operands, and the dims of its condition, replaced, in `pool`. A symbol
 * stays as it is. */
Dim atom_map(DimPool *pool, Dim atom, DimMap map, void *user);

/* The operands of an atom, each replaced, in `buffer` if they fit and else in `arena`. */
enum { INLINE_OPERANDS = 8 };
Dim *map_operands(Arena *arena, Dim atom, DimMap map, void *user, Dim buffer[INLINE_OPERANDS]);

/* The normal form of an atom of that kind. A divisor of 0 gives 0. */
Dim dim_apply(NodeKind kind, Dims operands);
Dim dim_choice(NodeKind kind, Dims operands); /* min, max or broadcast */

/* a // b, for a b that is not 0. */
Dim dim_floordiv_nonzero(Dim a, Dim b);

/* The same dim in another pool, which must not outlive the dim's own. */
Dim dim_import(DimPool *pool, Dim dim);

#endif
