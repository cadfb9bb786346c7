/* Arithmetic that keeps or reverses the order can move inside a min or a max. That is not always shorter,
 * so it is no part of the normal form: these give equal dims for a simplification to choose from. */
#ifndef DIMC_SYMSHAPE_MINMAX_H
#define DIMC_SYMSHAPE_MINMAX_H

#include "symshape/expr/poly.h"

enum { FEW_CASES = 4 }; /* a choice with more operands is not taken apart */

/* n - min(n, 1) is max(n - 1, 0): the rest of a sum moves into the term at `index`, if that is one. */
Dim extreme_absorbing(Dim sum, int index);

/* max((max(n, 1) - k) // 2, 0) is max((n - k) // 2, (1 - k) // 2, 0). So a chain of slices stays flat. */
Dim extreme_flattened(Dim dim);

#endif
