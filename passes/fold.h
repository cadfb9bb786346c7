/* The `fold` pass. */
#ifndef DIMC_PASSES_FOLD_H
#define DIMC_PASSES_FOLD_H

#include "ir/graph.h"

Graph *fold_constants(const Graph *graph);

#endif
