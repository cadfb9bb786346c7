/* The values of one symbol, described as a person would: by bounds, a congruence, and a few exceptions. The
 * conditions x % 4 == 0, x % 6 == 0, x >= 1, x <= 40 and x != 24 become `x in (12, 36)`. */
#ifndef DIMC_SYMSHAPE_DESCRIBE_H
#define DIMC_SYMSHAPE_DESCRIBE_H

#include "symshape/expr/pred.h"

/* A predicate that holds exactly where all the conditions do, or NULL if none is found that is shorter. */
Pred describe_values(Arena *arena, Dim symbol, Preds conditions);

#endif
