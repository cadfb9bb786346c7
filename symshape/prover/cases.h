/* Simplification by cases: of conditionals, and of the min and max that compute a truth value. */
#ifndef DIMC_SYMSHAPE_CASES_H
#define DIMC_SYMSHAPE_CASES_H

#include "symshape/prover/prover.h"

/* Simplifies each case of a conditional under its condition. Conditionals on one predicate are merged, and
 * one that a plain dim can replace is dropped:
 *
 *     (4 if n >= 5 else n) * (m if n >= 5 else 1)    4*m if n >= 5 else n
 *     4 if n >= 5 else n                             min(n, 4) */
Dim simplify_dim_by_cases(Prover *prover, Dim dim);

/* A comparison without its conditionals, or NULL if that would be much longer.
 * (w if n >= 5 else 2) % 2 == 0 becomes n <= 4 or w % 2 == 0. */
Pred comparison_by_cases(Prover *prover, Pred comparison);

/* A predicate with its min and max taken apart. The elements of a boolean tensor are dims that are 0 or 1,
 * and this reads them back: min(max(n - 5, 0), 1) != 0 becomes n >= 6. */
Pred pred_without_minmax(Prover *prover, Pred pred);

#endif
