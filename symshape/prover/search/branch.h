/* Solves a problem by a linear relaxation, which is refined only where that is needed.
 *
 * Each monomial becomes an integer variable of its own, a column. The linear constraints on the columns are
 * the rows, and isl looks for an integer solution of them. If there is none, the problem has none. If there
 * is one and it is no witness, then it violates something that is true but was left out: a predicate of the
 * problem, or a lemma that says what a monomial means. That is added, with one branch for each case if it is
 * a disjunction, and isl is asked again.
 *
 * For example, to refute min(a, b) + max(a, b) > a + b, it starts with
 *
 *     columns    a, b, m = min(a, b), M = max(a, b)
 *     rows       m + M > a + b, m <= a, m <= b, M >= a, M >= b
 *
 * One solution of these rows is a = b = m = 0 and M = 1. It violates the lemma `M == a or M == b`. With
 * either case of that lemma as a further row, there is no solution. */
#ifndef DIMC_SYMSHAPE_BRANCH_H
#define DIMC_SYMSHAPE_BRANCH_H

#include "symshape/prover/search/problem.h"

/* As `problem_solve`, by this method alone. */
Outcome problem_branch(const Problem *problem, Budget budget, Wide *values);

#endif
