/* What a run costs, as formulas in the symbols. docs/shapes.md says what is counted. */
#ifndef DIMC_PASSES_COST_H
#define DIMC_PASSES_COST_H

#include "report/inspection.h"

/* Where a formula would pass a limit, the result names that problem; only a lack of memory fails. */
Cost estimate_cost(Arena *arena, const Graph *graph);

#endif
