/* Opaque dims. Some chains of ops double the length of a dim with each link, as `x[-k:]` does where k may be
 * 0. Long before such a dim would pass a limit, it is given a name:
 *
 *     %size = const() {value = THE LONG EXPRESSION} : i64[]
 *     %_ = extent(%size) : bool[d0, 0]
 *     %y = slice(%x) {...} : f32[d0]
 *
 * From then on it is a data-dependent symbol like any other, of which the prover knows nothing. */
#ifndef DIMC_IR_BUILD_OPAQUE_H
#define DIMC_IR_BUILD_OPAQUE_H

#include "ir/graph.h"

/* For the builder. They put symbols in place of unwieldy dims: in the target of a reshape, whose rule
 * multiplies them, and in the results of any node once it is typed. */
void hide_unwieldy_target(Node *node);
void hide_unwieldy_results(Node *node);

Dim opaque_definition(const Node *definer); /* of the symbol that the node defines; NULL if data give it */

#endif
