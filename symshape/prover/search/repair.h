/* A local search for a witness. It starts from the least value of each symbol, and each predicate that is
 * false raises one of its symbols just far enough: a < b and b < c lead from 0, 0, 0 to 0, 1, 2. Values only
 * grow, so a chain of inequalities is solved in a few sweeps, however long it is. */
#ifndef DIMC_SYMSHAPE_REPAIR_H
#define DIMC_SYMSHAPE_REPAIR_H

#include "symshape/prover/search/problem.h"

/* Whether a witness was found. `first_case` picks the case of each disjunction to repair first. */
bool problem_repair(const Problem *problem, int first_case, Wide *values);

#endif
