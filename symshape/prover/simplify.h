/* The simplest form of a dim or a predicate under the facts: several equal forms are tried, and the one with
 * the fewest nodes is kept. Where the work passes a limit, the argument comes back as it is. */
#ifndef DIMC_SYMSHAPE_SIMPLIFY_H
#define DIMC_SYMSHAPE_SIMPLIFY_H

#include "symshape/prover/prover.h"

Dim prover_simplify_dim(Prover *prover, Dim dim);
Pred prover_simplify_pred(Prover *prover, Pred pred);

#endif
