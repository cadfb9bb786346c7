/* Arithmetic on the elements of small tensors, where those are dims: [N, C] * 2 is [2*N, 2*C]. */
#ifndef DIMC_IR_KNOWN_ARITHMETIC_H
#define DIMC_IR_KNOWN_ARITHMETIC_H

#include "ir/graph.h"

/* Sets `known.elements` of a pointwise op, a reduction or a running total whose result has `count` elements.
 */
void known_compute(Node *primitive, int count);
Dim apply_to_integers(const Node *node, Dim a, Dim b); /* to one element of each operand; NULL if unknown */

#endif
