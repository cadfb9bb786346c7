/* Integer points of a polyhedron, from isl. Nothing else in dimc calls isl. */
#ifndef DIMC_SYMSHAPE_LATTICE_H
#define DIMC_SYMSHAPE_LATTICE_H

#include "symshape/expr/node.h"

/* The result of a search: it gave up, it found a solution, or it showed that there is none. */
typedef enum Outcome { OUTCOME_UNKNOWN, OUTCOME_FOUND, OUTCOME_NONE } Outcome;

/* Finds values for the monomials in `columns`, as if they were unrelated, that meet every row. A row is an
 * equation or an inequality over those monomials. It never fails: an error in isl, or the need for more
 * than `operations` of its operations, gives OUTCOME_UNKNOWN. */
Outcome lattice_point(Dims columns, Preds rows, int operations, Wide *values);

#endif
