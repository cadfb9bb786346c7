/* Answers the questions about a model's sizes: which it accepts, why, and at what cost. `inspect` gathers the
 * answers as plain data (report/inspection.h), and report/formats/report.h prints them.
 *
 * For a model that reshapes x: f32[N] to rows of 4 and takes their `exp`, it finds
 *
 *     symbols       N, bound by axis 0 of x
 *     values        x: f32[N], and f32[N // 4, 4] twice
 *     constraints   N % 4 == 0, with the reshape as its origin
 *     accepts       the constraints in solved form, with sizes that meet them as an example
 *     cost          N FLOPs, no parameters, and the peak of the activations' bytes (report/cost.h)
 *
 * The rows are the values of the source model, under its names, whatever nodes an importer built for them
 * (report/values.h). */
#ifndef DIMC_REPORT_INSPECT_H
#define DIMC_REPORT_INSPECT_H

#include "report/cost.h"

/* Takes a graph as it was loaded. With `why`, the name of a symbol, a value or a node ("%name" is always a
 * value), the result holds only the ops and constraints behind that. The result lies in the arena, and points
 * into the graph. */
Inspection *inspect(Arena *arena, const Graph *graph, const char *why, Decomposer decompose);
void inspect_reasons(Arena *arena, const Graph *graph, Inspection *inspection); /* fills in `reasons` */

#endif
