/* Answers the questions about a model's sizes: which it accepts, why, and at what cost. */
#ifndef DIMC_PASSES_INSPECT_H
#define DIMC_PASSES_INSPECT_H

#include "report/inspection.h"

/* Takes a graph as it was loaded. With `why`, the name of a symbol or a value ("%name" is always a value),
 * the result holds only the ops and constraints behind that. The result lies in the arena, and points into
 * the graph. */
const Inspection *inspect(Arena *arena, const Graph *graph, const char *why);

#endif
