/* Conditionals: the dims `a if condition else b`.
 *
 * A conditional is an atom, so sums and products leave it whole, and n*(a if p else b) keeps its factor n. To
 * combine conditionals, the prover and the simplifier split a whole dim into its two cases:
 *
 *     (a if p else b) * (c if p else d)    is    a*c where p holds, and b*d where it does not */
#ifndef DIMC_SYMSHAPE_CONDITIONAL_H
#define DIMC_SYMSHAPE_CONDITIONAL_H

#include "symshape/expr/logic.h"

/* The first condition inside that holds no conditional itself, or NULL if there is no conditional. */
Pred dim_first_condition(Dim dim);
Pred pred_first_condition(Pred pred);

/* The case in which `known` holds: each conditional that it plainly decides is replaced by its operand. */
Dim dim_in_case(Dim dim, Pred known);
Pred pred_in_case(Pred pred, Pred known);

/* The conditional with its operands and the dims of its condition replaced, in `pool`. */
Dim conditional_map(DimPool *pool, Dim conditional, DimMap map, void *user);

/* Two dims whose sum is the conditional. They use min and max in place of its condition. Both of its cases
 * are then computed at every size, so their divisors are kept from being 0. */
void conditional_as_sum(Dim conditional, Dim *left, Dim *right);

#endif
