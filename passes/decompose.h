/* The `decompose` pass. */
#ifndef DIMC_PASSES_DECOMPOSE_H
#define DIMC_PASSES_DECOMPOSE_H

#include "ir/graph.h"
#include "passes/passes.h"

Graph *decompose_composites(const Graph *graph, const PassOptions *options);
Graph *decompose_all(const Graph *graph); /* leaves only primitives */

#endif
