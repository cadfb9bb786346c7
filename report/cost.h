/* What a run costs, as formulas in the symbols. docs/shapes.md says what is counted. */
#ifndef DIMC_REPORT_COST_H
#define DIMC_REPORT_COST_H

#include "report/inspection.h"

/* Returns the same function in primitives, as from `graph_begin`. */
typedef Graph *(*Decomposer)(const Graph *graph);

enum { TYPICAL_SIZE = 256 }; /* of a symbol of which nothing else is known */

/* The ops are ranked at the typical sizes. Where a formula would pass a limit, or `decompose` fails, the
 * result names that problem; only a lack of memory fails. */
Cost estimate_cost(Arena *arena, const Graph *graph, SymbolSizes typical, Decomposer decompose);

#endif
