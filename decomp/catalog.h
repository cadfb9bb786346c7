/* The built-in composites.
 *
 * A composite is an op that is defined by its decomposition: a function that checks the operands and builds
 * the same result from simpler ops. This one is `softsign`, x / (1 + |x|):
 *
 *     static Value softsign(Node *node)
 *     {
 *         Value x = float_operand(node);
 *         return as_first_operand(node, Div(x, Plus(Abs(x), 1)));
 *     }
 *
 * `float_operand` widens f16 and bf16 to f32, and `as_first_operand` rounds once at the end (reading.h).
 *
 * That function is all that dimc knows of the op. When a `softsign` node is built, the builder runs it, keeps
 * the result's type and any constraints, and drops the nodes; so there is no shape rule. The decompose pass
 * later runs it again and keeps the nodes. The engines, the derivatives and the ONNX export then work on
 * those primitives.
 *
 * Each file of this folder holds one family of ops and ends in their table, which groups.def lists. */
#ifndef DIMC_DECOMP_CATALOG_H
#define DIMC_DECOMP_CATALOG_H

#include "ir/context.h"

void add_builtin_composites(Context *context);

#endif
