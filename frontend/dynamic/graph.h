/* Thaws a graph that was loaded with its frozen sizes. */
#ifndef DIMC_FRONTEND_DYNAMIC_GRAPH_H
#define DIMC_FRONTEND_DYNAMIC_GRAPH_H

#include "frontend/dynamic/thaw.h"

typedef struct InputType {
    const char *input;
    const char *type; /* as in `.ir` */
} InputType;

/* A new graph, as from `graph_begin`, in which those inputs have those types. */
Graph *thaw_graph(const Graph *frozen, const InputType *types, int count, LateSizes *late);

#endif
