/* Whether a predicate holds for all k in a range from 0 can often be told from a few values of k. If it fails
 * anywhere, there is a first such k. That is 0, or a turn: a value at which one of its comparisons goes from
 * true to false.
 *
 *     k != N or M >= 4      N
 *     (P + k) % 3 != 0      0, 1 and 2, since each remainder of k has a start of its own
 *     M % (k + 1) == 0      no formula gives the turns */
#ifndef DIMC_SYMSHAPE_TURNS_H
#define DIMC_SYMSHAPE_TURNS_H

#include "symshape/expr/pred.h"

/* Gives dims without `k` that include all its turns, and may lie outside the range. Returns false if some
 * may be missing, because a comparison is not piecewise linear in k, or has too many pieces. */
bool pred_find_turns(Arena *arena, Pred pred, Dim k, Dims *turns);

/* The constant by which some part of the dim divides a linear function of k, as (P + k) // 3 does; or 0. */
int64_t dim_period_in(Dim dim, Dim k);

#endif
