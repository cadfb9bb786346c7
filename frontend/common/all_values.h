/* `--all-values` on a graph that is loaded. */
#ifndef DIMC_FRONTEND_COMMON_ALL_VALUES_H
#define DIMC_FRONTEND_COMMON_ALL_VALUES_H

#include "ir/graph.h"

/* Makes each source value that an op computes an output, in the order of the source. */
void graph_expose_values(Graph *graph);

#endif
