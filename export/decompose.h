/* Decomposes the composites that no single ONNX op stands for. */
#ifndef DIMC_EXPORT_DECOMPOSE_H
#define DIMC_EXPORT_DECOMPOSE_H

#include "ir/graph.h"

/* The new graph is as from `graph_begin`, and has those facts, or for NULL the old graph's. */
Graph *decompose_for_onnx(const Graph *graph, Facts *facts);

#endif
