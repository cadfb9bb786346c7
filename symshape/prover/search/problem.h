/* Satisfiability: are there sizes that meet a set of predicates? Such sizes are called a witness. The search
 * finds one, shows that there is none, or gives up at its budget. Every witness has been checked by
 * evaluation.
 *
 * It tries these methods in turn, each shown with a problem that it is the first to solve:
 *
 *     sampling                     a >= b                       the witness a = 0, b = 0
 *     a periodic prefix            x % 4 == 1, x % 6 == 2       none among x = 0 ... 11, and then it repeats
 *     enumerating small domains    a*b == 7, with a, b <= 6     none among the 49 points
 *     local search                 a >= b + 99999               the witness a = 99999, b = 0
 *     one period of remainders     (a*a + b*b) % 4 == 3         none among a, b = 0 ... 3
 *     a linear relaxation          a < b, b < c, c < a          none, by isl */
#ifndef DIMC_SYMSHAPE_PROBLEM_H
#define DIMC_SYMSHAPE_PROBLEM_H

#include "symshape/expr/logic.h"
#include "symshape/prover/search/budget.h"
#include "symshape/prover/search/domain.h"
#include "symshape/prover/search/lattice.h"

typedef struct Problem {
    Dims symbols;    /* sorted; all that the predicates mention */
    Domain *domains; /* one for each symbol */
    Preds preds;     /* the hardest to meet first */
} Problem;

/* Whether `values`, one for each symbol, are a witness. */
bool problem_holds(const Problem *problem, Wide *values);

/* `values` has room for one value for each symbol, and receives the witness. */
Outcome problem_solve(const Problem *problem, Budget budget, Wide *values);

/* Replaces the witness in `values` by one in which the symbol with that number is least (direction -1) or
 * greatest (1), as far as the budget can tell. For the greatest, its domain must be bounded. */
void problem_optimise(const Problem *problem, Budget budget, int symbol, int direction, Wide *values);

#endif
