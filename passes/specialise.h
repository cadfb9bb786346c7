/* Fixing input symbols to sizes: with N = 8, a function of f32[N, C] becomes one of f32[8, C]. */
#ifndef DIMC_PASSES_SPECIALISE_H
#define DIMC_PASSES_SPECIALISE_H

#include "ir/graph.h"

/* Returns a new graph, as from `graph_begin`. A size that the graph does not
 * accept fails with the constraints that it breaks. */
Graph *specialise(const Graph *graph, const NamedSize *sizes, int count);

#endif
