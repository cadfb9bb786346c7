/* The `simplify` pass. */
#ifndef DIMC_PASSES_SIMPLIFY_H
#define DIMC_PASSES_SIMPLIFY_H

#include "ir/graph.h"

Graph *simplify_graph(const Graph *graph);

#endif
