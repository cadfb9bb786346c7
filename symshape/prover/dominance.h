/* Proves that a polynomial is not negative, by showing that its positive terms dominate its negative ones.
 * This compares numbers of elements, where isl would see unrelated products.
 *
 * Monomials are compared factor by factor. For example, (h + 1) // 2 <= 2*((h + 3) // 4) at every h, and
 * likewise for w. So ((h + 1) // 2)*((w + 1) // 2) is at most 4*((h + 3) // 4)*((w + 3) // 4). */
#ifndef DIMC_SYMSHAPE_DOMINANCE_H
#define DIMC_SYMSHAPE_DOMINANCE_H

#include "symshape/prover/prover.h"

/* Whether it is shown that dim >= 0. */
bool is_nonnegative_by_dominance(Prover *prover, Dim dim);

#endif
