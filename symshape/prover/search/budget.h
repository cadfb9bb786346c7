/* The limits on the work of a search. They count operations, not time, so answers do not depend on the
 * machine.
 *
 * isl is by far the most expensive method, and its work is counted in matrix entries: the rows times the
 * columns of each call. It is limited in two ways.
 *
 *   - Every search is guaranteed a little work, whatever came before it. So an easy question always gets its
 *     answer. Proving a < c from a < b and b < c takes 18 entries.
 *   - A search may go beyond that while the reserve lasts, which all questions about one function share. So a
 *     model full of hard questions costs one reserve, plus a small constant for each question. */
#ifndef DIMC_SYMSHAPE_BUDGET_H
#define DIMC_SYMSHAPE_BUDGET_H

#include <stdbool.h>

typedef struct IslReserve {
    int spent; /* in matrix entries; zeroed, the reserve is full */
} IslReserve;

typedef struct Budget {
    int samples;   /* points that may be sampled */
    int isl_calls; /* calls of isl that are left */
    bool thorough; /* the search goes on looking for a witness after a refutation has become impossible */
    IslReserve *reserve; /* may be NULL if `isl_calls` is 0 */
    int entries;         /* that this search has handed to isl so far */
} Budget;

/* For the many questions that shape rules ask. */
Budget quick_budget(IslReserve *reserve);
/* For the few that a user sees the answer to: `dimc prove`, example sizes, and contradictions. */
Budget thorough_budget(IslReserve *reserve);

/* Whether the budget allows one more call of isl with that many matrix entries. */
bool budget_allows_isl(const Budget *budget, int entries);
/* Pays for such a call, and returns the number of operations that isl may spend on it. */
int budget_pay_for_isl(Budget *budget, int entries);

/* Adds a little to the reserve. Each request to the prover does, so a larger graph has a larger reserve. */
void reserve_refill(IslReserve *reserve);

#endif
