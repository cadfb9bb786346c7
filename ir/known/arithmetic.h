/* Arithmetic on the elements of small tensors, where those are dims: [N, C] * 2 is [2*N, 2*C]. */
#ifndef DIMC_IR_KNOWN_ARITHMETIC_H
#define DIMC_IR_KNOWN_ARITHMETIC_H

#include "ir/graph.h"

/* Sets the `count` known elements of the result of a pointwise op, a reduction or a running total. */
void known_compute(Node *primitive, int count);

/* One element of a pointwise primitive on integers, from those of its operands. NULL if no dim gives it. */
Dim known_arithmetic(const Node *node, Dim a, Dim b);

#endif
