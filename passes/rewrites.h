/* What several passes share. */
#ifndef DIMC_PASSES_REWRITES_H
#define DIMC_PASSES_REWRITES_H

#include "ir/build/rewrite.h"

/* The answer of a RewriteNode that replaces a node of one result by `value`. */
static inline Values only_result(Value value)
{
    return (Values){&value->node->results[value->index], 1};
}

/* The bytes that `known.bytes` points to. */
size_t known_size(Value value);

#endif
