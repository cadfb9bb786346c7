/* What several passes share. */
#ifndef DIMC_PASSES_REWRITES_H
#define DIMC_PASSES_REWRITES_H

#include "ir/build/rewrite.h"
#include "ir/equal_nodes.h"

/* The answer of a RewriteNode that replaces a node of one result by `value`. */
static inline Values only_result(Value value)
{
    return (Values){&value->node->results[value->index], 1};
}

#endif
