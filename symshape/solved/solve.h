/* Questions about the facts of a function as a whole: which sizes they accept, why a size fails, and which
 * facts stand behind a result. Reports and error messages ask them.
 *
 * For example, a network that halves h twice and doubles it again leaves the constraints h >= 1,
 * h == 2*(h // 2) and h // 2 == 2*(h // 4). Then:
 *
 *     facts_accepts                 h >= 4, h % 4 == 0
 *     facts_example                 h = 4
 *     facts_first_broken at h = 7   h % 2 == 0
 *     facts_nearest at h = 7        4 and 8
 *
 * Results live in the given arena. The functions that take `const Facts *` change neither the facts nor their
 * pool. They allocate through the arena's Env alone, so a thread with an Env of its own may call them while
 * no other thread changes the facts. */
#ifndef DIMC_SYMSHAPE_SOLVE_H
#define DIMC_SYMSHAPE_SOLVE_H

#include "symshape/facts/facts.h"
#include "symshape/solved/accepts.h"
#include "symshape/solved/blame.h"

/* TRUTH_TRUE: proved. TRUTH_FALSE: refuted, and `counterexample` holds a value for every symbol of the
 * facts and the claim, checked by evaluation. A divisor of 0 never occurs in it. */
Truth facts_check_claim(Facts *facts, Arena *arena, Pred claim, SymbolSizes *counterexample);

/* A small accepted size for every input symbol, in order of declaration, above 0 where that is possible.
 * It agrees with `fixed`. Returns false if there is none, or none was found within the budget. */
bool facts_example(const Facts *facts, Arena *arena, SymbolSizes fixed, SymbolSizes *example);
/* The same, which says why there is no example. TRUTH_FALSE: no sizes meet the facts, or the least that were
 * found pass 64 bits. TRUTH_UNKNOWN: the search gave up. */
Truth facts_search_example(const Facts *facts, Arena *arena, SymbolSizes fixed, SymbolSizes *example);

/* A minimal set of facts from which `claim` is proved; empty if it needs none, or is not proved.
 * The facts behind a simplification are those behind pred_eq(dim, facts_simplify(facts, dim)). */
FactList facts_behind(Facts *facts, Arena *arena, Pred claim);

/* The facts that mention `symbol`, and those that tie it to the symbols that it equals. */
FactList facts_about(Facts *facts, Arena *arena, Dim symbol);

#endif
