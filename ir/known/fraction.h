/* Sizes that pass through floats are followed as fractions of dims.
 * So float(H) * 0.5 is H / 2, and its floor is H // 2. */
#ifndef DIMC_IR_KNOWN_FRACTION_H
#define DIMC_IR_KNOWN_FRACTION_H

#include "ir/graph.h"

/* One known element. An integer has the bottom 1. */
typedef struct Fraction {
    Dim top, bottom; /* `top` is NULL if the element is unknown; bottom >= 1 */
    Deviation deviation;
} Fraction;

Fraction fraction_at(Value x, int64_t index);
void fractions_store(Value x, const Fraction *fractions, int count); /* as all the elements of x */
/* The same as bytes, if they are float constants. */
bool fractions_store_as_bytes(Value x, const Fraction *fractions, int count);
Fraction fraction_apply(const Node *node, Fraction a, Fraction b); /* a pointwise op with a float result */
Dim fraction_truncate(Graph *graph, Fraction a);                   /* a cast to an integer; NULL if unknown */
/* For a float whose floor is not followed: a bound on its size under which it would be, and which every side
 * of an image meets. Otherwise NULL. */
Pred fraction_floor_bound(Graph *graph, Fraction a);

#endif
