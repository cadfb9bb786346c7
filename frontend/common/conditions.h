/* Constraints that are stated as tensors, since data may decide them. */
#ifndef DIMC_FRONTEND_COMMON_CONDITIONS_H
#define DIMC_FRONTEND_COMMON_CONDITIONS_H

#include "ir/build/shorthands.h"

/* The condition of a branch or a loop, which has one element, as a bool scalar. */
static inline Value as_condition(Value x)
{
    return Cast(Reshape(x, NO_DIMS), BOOL);
}

/* That every element of a bool tensor is true. Where sizes do not decide that, it is a predicate on a new
 * data-dependent symbol, which counts the false ones. */
Pred pred_all(Value truths);

static inline void require_all(Value truths, const char *reason)
{
    require(truths->graph, pred_all(truths), reason);
}

#endif
