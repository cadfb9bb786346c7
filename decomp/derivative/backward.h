/* What the rule for the derivative of a primitive gets, and what it gives. */
#ifndef DIMC_DECOMP_DERIVATIVE_BACKWARD_H
#define DIMC_DECOMP_DERIVATIVE_BACKWARD_H

#include "ir/build/idioms.h"

/* The way backwards through one node y = op(a, b, ...), where g is the gradient of y. */
typedef struct Backward {
    const Node *node;
    Graph *graph;
    Value a, b, y, g;
    int operand; /* whose gradient is wanted */
    Dim offset;  /* in a concat: where that operand starts */
} Backward;

/* Gives the operand's gradient, or NULL for zero. That of a pointwise op may have y's shape; it is summed
 * down afterwards. */
typedef Value DerivativeRule(const Backward *back);

#endif
