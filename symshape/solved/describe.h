/* The values of one symbol, described as a person would: bounds, a remainder, and a few exceptions. */
#ifndef DIMC_SYMSHAPE_DESCRIBE_H
#define DIMC_SYMSHAPE_DESCRIBE_H

#include "symshape/expr/pred.h"

/* A predicate that holds exactly where all the conditions do, or NULL if none is found that is shorter. */
Pred describe_values(Arena *arena, Dim symbol, Preds conditions);

#endif
