/* Inlining: building the nodes of a function in the graph that uses it. */
#ifndef DIMC_IR_BUILD_INLINE_H
#define DIMC_IR_BUILD_INLINE_H

#include "ir/graph.h"

/* The function's results for these arguments, in the builder's arena. Each op is typed again, in the caller's
 * symbols and under its facts, and the function's constraints become the caller's. Its random ops draw within
 * `stream` (ir/streams.h). */
Values inline_function(Graph *graph, const Graph *function, Values arguments, int64_t stream);

#endif
