/* A monotone function commutes with min and max: f(min(a, b)) is min(f(a), f(b)) if f increases, and
 * max(f(a), f(b)) if it decreases. The result is not always shorter, so this is no part of the normal form.
 * These functions give equal dims, for a simplification to choose from. */
#ifndef DIMC_SYMSHAPE_MINMAX_H
#define DIMC_SYMSHAPE_MINMAX_H

#include "symshape/expr/poly.h"

enum { FEW_CASES = 4 }; /* a choice with more operands is not taken apart */

/* If the term at `index` is a min or a max, moves the rest of the sum into it:
 * n - min(n, 1) is max(n - 1, 0). */
Dim minmax_absorbing(Dim sum, int index);

/* Merges a min or a max with those inside its operands: max((max(n, 1) - k) // 2, 0) is
 * max((n - k) // 2, (1 - k) // 2, 0). This keeps the dims of a chain of slices from nesting ever deeper. */
Dim minmax_flattened(Dim dim);

#endif
