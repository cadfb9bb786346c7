/* The search for sizes that meet a set of predicates. It finds some, shows that there are none, or gives up
 * at its budget. What it finds has been checked by evaluation. */
#ifndef DIMC_SYMSHAPE_PROBLEM_H
#define DIMC_SYMSHAPE_PROBLEM_H

#include "symshape/expr/logic.h"
#include "symshape/prover/search/domain.h"
#include "symshape/prover/search/lattice.h"

typedef struct Problem {
    Dims symbols; /* sorted; all that the predicates hold */
    Domain *domains;
    Preds preds; /* the hardest to meet first */
} Problem;

typedef struct Budget {
    int guesses;   /* points that are tried blindly */
    int samples;   /* calls of isl */
    bool persists; /* goes on looking for a point when a proof that there is none has become impossible */
} Budget;

/* Beyond the budget of each question, all share an allowance of rows times columns handed to isl. It is full
 * for each new function and grows a little with each request, so the total work is linear in the requests. */
enum { ISL_ALLOWANCE = 300000, ALLOWANCE_PER_REQUEST = 20 };

#define QUESTION_BUDGET ((Budget){24, 40, false})
#define THOROUGH_BUDGET ((Budget){400, 400, true})

/* Whether `values`, one for each symbol, are a witness. */
bool problem_holds(const Problem *problem, Wide *values);

/* `values` has room for one value a symbol. */
Outcome problem_solve(const Problem *problem, Budget budget, Wide *values);

/* Given a solution in `values`, moves it to where one symbol is least (direction -1) or greatest (1).
 * The greatest must be bounded. */
void problem_push(const Problem *problem, int symbol, int direction, Wide *values);

#endif
