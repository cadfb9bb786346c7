/* The chain of ops and constraints behind one value or symbol. */
#ifndef DIMC_REPORT_WHY_H
#define DIMC_REPORT_WHY_H

#include "report/inspection.h"

/* Drops from a whole inspection what has no bearing on `name`. */
void narrow_to_cause(Arena *arena, Inspection *inspection, const Graph *graph, const char *name);

#endif
