/* Finding sizes that meet all facts at once.
 *
 * Two facts are connected if they share a symbol, and each connected component is a problem of its own:
 * a <= b, b <= 9 and h % 8 == 0 make one problem in a and b, and one in h. The problems are made from the
 * record, not from what the prover has learnt, so nothing is left out. */
#ifndef DIMC_SYMSHAPE_COMPONENTS_H
#define DIMC_SYMSHAPE_COMPONENTS_H

#include "symshape/facts/record.h"
#include "symshape/prover/search/problem.h"

typedef struct Component {
    struct Component *merged_into; /* its parent in a union-find forest */
    DimVec symbols;                /* representatives only */
    PredVec preds;
    Problem problem;
    Wide *values; /* a witness, once the problem is solved */
} Component;

typedef struct Components {
    Facts *facts;
    Arena *arena;
    Map of_symbol;
    VEC(Component *) all;
    bool impossible; /* the facts are known to contradict each other, without a search */
} Components;

Components components_of(Facts *facts, Arena *arena);

/* The component of a representative. A symbol that no fact mentions gets one of its own. */
const Component *components_find(Components *components, Dim symbol);

/* Looks for a witness of each component. With `positive`, it keeps symbols above 0 where it can. */
Outcome components_solve(Components *components, bool positive);

/* Shrinks the witnesses that were found, and gives them as sizes for `symbols`, which may be of another pool.
 * A symbol that no fact mentions gets the size `unconstrained`. Returns false if a size passes 64 bits. */
bool components_read_sizes(Components *components, Dims symbols, int unconstrained, Arena *arena,
                           SymbolSizes *sizes);

#endif
