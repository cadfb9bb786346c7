/* The solved form of the constraints, which `dimc shapes` prints as the accepted sizes.
 *
 * Each predicate is simplified under the simpler ones, equal products are taken apart, what is left about a
 * single symbol is described afresh from its values, and what follows from the rest is dropped. Each of these
 * replaces the list by an equivalent one, so the set of sizes never changes. For example:
 *
 *     n >= 1, n*16*h == n*32*(h // 2)    becomes    n >= 1, h % 2 == 0 */
#ifndef DIMC_SYMSHAPE_ACCEPTS_H
#define DIMC_SYMSHAPE_ACCEPTS_H

#include "symshape/facts/facts.h"

/* The solved form of the constraints on the input symbols: the same set of sizes, in few plain predicates.
 * Empty if every size is accepted. */
Preds facts_accepts(Facts *facts, Arena *arena);

/* `a or b or c` without the case b is `a or c`. Any other predicate stays as it is. */
Pred pred_without_case(Pred pred, Pred unwanted);

#endif
