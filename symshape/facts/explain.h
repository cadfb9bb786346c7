/* Which facts stand behind an answer, as an SMT solver's unsatisfiable core does. The prover keeps no track
 * of that. Instead, the question is asked again of fewer and fewer facts. */
#ifndef DIMC_SYMSHAPE_EXPLAIN_H
#define DIMC_SYMSHAPE_EXPLAIN_H

#include "symshape/facts/facts.h"

/* The facts that mention one of `symbols`. The search goes on through the other symbols of each such fact
 * that `leads_on` accepts, or of every one if that is NULL. */
FactList facts_connected(const Facts *facts, Arena *arena, Dims symbols, bool (*leads_on)(Pred pred));

/* A subset of the facts connected to `symbols` that passes the test, and from which no fact can be left out.
 * If the budget runs out, it still passes the test but may not be minimal. */
typedef bool (*FactTest)(Facts *subset, Pred claim);
FactList minimal_facts(Facts *facts, Arena *arena, Dims symbols, FactTest suffices, Pred claim);

/* Adds a note for each fact to the error of `env`, such as "h % 2 == 0 is required by reshape on line 6". */
void note_facts(Env *env, Arena *arena, FactList list);

#endif
