/* The `cse` pass. */
#ifndef DIMC_PASSES_CSE_H
#define DIMC_PASSES_CSE_H

#include "ir/graph.h"

Graph *merge_duplicates(const Graph *graph);

#endif
