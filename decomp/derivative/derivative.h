/* The derivatives of the primitives, in reverse mode. A derivative is built from primitives, so it has
 * symbolic shapes, holds at every accepted size, and can be differentiated in turn. Composites have
 * none of their own: they are decomposed first.
 *
 * The tape (tape.h) walks the graph backwards, and calls `derive` for each node with g, the gradient of the
 * node's result. The primitive's rule builds one operand's gradient from g. For
 *
 *     y = mul(a, b)        with a of type f32[N, C] and b of type f32[C]
 *
 * the rule gives g * b for a, and g * a for b. Both have y's shape. A pointwise rule need not think of
 * broadcasting: `derive` sums each result down to the shape of its operand, here g * a over axis 0.
 *
 * derivative.c holds the table of rules, and docs/gradients.md lists the choices at ties and zeros. */
#ifndef DIMC_DECOMP_DERIVATIVE_DERIVATIVE_H
#define DIMC_DECOMP_DERIVATIVE_DERIVATIVE_H

#include "ir/graph.h"

typedef enum Differentiability {
    DERIVATIVE_UNLISTED, /* an oversight: a test refuses it for every primitive */
    DERIVATIVE_BY_RULE,
    DERIVATIVE_ZERO, /* the result is constant or moves in steps, as every integer and bool does */
    DERIVATIVE_UNDEFINED,
} Differentiability;

Differentiability differentiability(Primitive primitive);

/* From the gradient of a node's result, builds that of each wanted operand, in the operand's type.
 * The primitive has a derivative by rule and is no control flow, and only float operands are wanted. A zero
 * is left unset. */
void derive(const Node *node, Value gradient, const bool *wanted, Value *operand_gradients);

#endif
