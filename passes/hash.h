/* A key for caches of compiled code. */
#ifndef DIMC_PASSES_HASH_H
#define DIMC_PASSES_HASH_H

#include "ir/graph.h"

/* It covers the interface, the ops, the attributes, the constants' bytes and the constraints, but not inner
 * names or places. It is the same in every process. */
uint64_t graph_hash(const Graph *graph);

#endif
