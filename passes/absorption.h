/* Renames the weights whose gradients a pass has changed, since gradients are asked for by name.
 *
 * A pass absorbs a weight when it relies on the weight's numbers: it folds a use, drops a product with 1, or
 * merges equal constants. In x * w + exp(w), folding exp(w) leaves w with one use of two, and a gradient by w
 * would miss the other. So what is left is called w.merged, and asking for the gradient by w is an error. */
#ifndef DIMC_PASSES_ABSORPTION_H
#define DIMC_PASSES_ABSORPTION_H

#include "ir/build/rewrite.h"

#define ABSORBED_SUFFIX ".merged"

typedef struct Absorption {
    Arena *arena; /* lasts as long as the rewrite */
    bool *seen;   /* by the id of an old value */
    VEC(Value) values;
} Absorption;

/* Notes that the pass built on the numbers in a value of the old graph, and so on the weights behind it. */
void absorb(Absorption *absorption, Value old);

/* `graph_rewrite` with a rule that calls `absorb`. It fills in `absorption` first. */
Graph *rewrite_absorbing(const Graph *graph, Rewrite rewrite, Absorption *absorption);

#endif
