/* What the counts of FLOPs and of activations share. */
#ifndef DIMC_REPORT_ESTIMATE_H
#define DIMC_REPORT_ESTIMATE_H

#include "ir/walk.h"
#include "report/cost.h"

typedef VEC(Dim) DimList;

typedef struct Estimate {
    Arena *arena, *scratch; /* the cost lies in the first */
    const Graph *graph;
    Map typical; /* a symbol, to its typical size */
    Decomposer decompose;
    Map terms; /* the symbolic terms of all the formulas, as a set */
    Cost cost;
} Estimate;

Dim add_term(Estimate *estimate, Dim sum, Dim term); /* fails past the limit on terms */

/* Marks the values that need no work in a run: those that follow from constants and sizes alone. */
bool *find_fixed_values(Arena *arena, const Graph *graph, Nodes order);

/* The positions of formulas in the symbols of `facts`, from the largest at the typical sizes down. */
const int *rank_formulas(const Estimate *estimate, const Facts *facts, DimList formulas);

#endif
