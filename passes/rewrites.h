/* What several passes share. */
#ifndef DIMC_PASSES_REWRITES_H
#define DIMC_PASSES_REWRITES_H

#include "ir/build/rewrite.h"
#include "ir/equal_nodes.h"
#include "ir/lists.h"

/* Whether the operand x is the same all along that axis of the result y. */
static inline bool is_broadcast_along(Value x, Value y, int axis)
{
    int own = axis - rank_of(y) + rank_of(x);
    return own < 0 || dim_is(dim_of(x, own), 1);
}

#endif
