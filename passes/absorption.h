/* Keeps the name of a weight honest, since gradients are asked for by name.
 *
 * A pass absorbs a weight when it builds on the weight's numbers: it folds a use, drops a product with 1, or
 * merges equal constants. What is left of the weight then stands for too few uses or too many, so it gets
 * another name. */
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
Graph *rewrite_absorbing(const Graph *graph, RewriteNode rule, void *user, Absorption *absorption);

#endif
