/* Prepares a graph for export: it writes the forms of primitives that ONNX lacks, or gives another meaning,
 * in terms of the others. */
#ifndef DIMC_EXPORT_LOWER_H
#define DIMC_EXPORT_LOWER_H

#include "ir/graph.h"

/* The graph, as from `graph_begin`, with only nodes that `emit_primitive` and `emit_composite` can write. */
Graph *lower_for_onnx(const Graph *graph);

#endif
