/* Dims that are still within the limits, but that a few more ops could take past them. */
#ifndef DIMC_SYMSHAPE_UNWIELDY_H
#define DIMC_SYMSHAPE_UNWIELDY_H

#include "symshape/expr/dim.h"

/* It nests deeply, or is far longer than the list of its symbols. */
bool dim_is_unwieldy(Dim dim);

/* The position of such a dim in a shape. If there is none, but the product of the dims would multiply out to
 * very many terms, that of the dim with the most. Otherwise -1. */
int dims_find_unwieldy(Dims shape);

/* A sum to which it takes noticeably long to add one more term. */
bool dim_is_long_sum(Dim dim);

/* It fits on a line, and is easier to read and to reason with than a symbol that only a run can measure. */
bool dim_is_short(Dim dim);

#endif
