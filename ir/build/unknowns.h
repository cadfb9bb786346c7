/* One unknown is one symbol: sizes that only a run gives, and what follows from them.
 *
 * A model may use one number in several places, and pass it through shape arithmetic on the way. So before an
 * element becomes a new symbol, it is traced back to the elements that it was moved or computed from. With an
 * input n, these three give d0, d0 - 1 and 2*d0 - 2:
 *
 *     SizeFrom(n + 1)       SizeFrom(concat(a, n)[3])       SizeFrom(2 * n)
 *
 * That holds only outside rules. A decomposition runs several times, and must define the same symbols in
 * each. */
#ifndef DIMC_IR_BUILD_UNKNOWNS_H
#define DIMC_IR_BUILD_UNKNOWNS_H

#include "ir/graph.h"

/* An integer tensor of one element as a dim, which must not be negative. */
Dim SizeFrom(Value n);
/* The same of either sign, but NULL where it would need a new symbol. */
Dim size_if_known(Value n);

/* For the builder: an earlier `nonzero`, `unique` or `extent` that computes the same as this one, or NULL. */
const Node *earlier_definer(const Node *node);
void note_definer(const Node *node);

#endif
