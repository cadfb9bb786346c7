/* The primitives' entries in the op table, and through them their shape rules.
 *
 * A shape rule gets a node with operands and attributes. It checks them, puts the attributes in normal form,
 * states what it needs of the sizes (ir/require.h), and adds the results. One rule serves a whole family of
 * ops, and both constant and symbolic sizes.
 *
 * For concat(a, b) {axis = -1} with a: f32[N, 3] and b: f32[M, K], `infer_concat`
 *
 *     rewrites the axis to 1,
 *     requires N == M, which becomes a constraint unless the facts decide it,
 *     and adds a result of type f32[N, K + 3]. */
#ifndef DIMC_IR_SHAPES_PRIMITIVES_H
#define DIMC_IR_SHAPES_PRIMITIVES_H

#include "ir/op.h"

extern const OpDef PRIMITIVE_OPS[]; /* for `context_new` */

#endif
