/* Rewriting with what the prover has learnt, bottom-up from the symbols. Each result equals its argument
 * wherever the facts hold. Given s <= 512, for example, min(s, 512) becomes s. */
#ifndef DIMC_SYMSHAPE_REWRITE_H
#define DIMC_SYMSHAPE_REWRITE_H

#include "symshape/prover/prover.h"

Dim rewrite_dim(Prover *prover, Dim dim, RewriteMode mode);
Pred rewrite_pred(Prover *prover, Pred pred, RewriteMode mode);

/* Replaces each comparison that the known intervals decide by true or false. */
Pred decide_by_intervals(Prover *prover, Pred pred);

/* Divides `dim` by the known equations, as polynomials, and keeps each remainder that is shorter. Given
 * a*b == c*d, it reduces a*b*n - c*d*n to 0. */
Dim reduce_by_equations(Prover *prover, Dim dim);

#endif
