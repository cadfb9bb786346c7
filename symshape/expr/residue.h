/* A polynomial modulo a constant depends only on the remainders of its symbols: a*(a + 1) % 2 is the same
 * at a and at a + 2. So trying one period of each symbol decides a question about such remainders. */
#ifndef DIMC_SYMSHAPE_RESIDUE_H
#define DIMC_SYMSHAPE_RESIDUE_H

#include "symshape/expr/poly.h"

/* A number that can be added to any one symbol without a change to the value, or 0 if none is found. */
int residue_period(Dim dim);
int pred_residue_period(Pred pred);

/* The least common multiple, or 0 if that is large or one of the two is 0. */
int common_period(Wide a, Wide b);

#endif
