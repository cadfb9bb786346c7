/* Sums over the trips of a loop, in closed form. A cache of p rows that grows by one is read
 *
 *     the sum of p + i over i < t   =   p*t + t*(t - 1) // 2
 *
 * times. Terms may be polynomials in i, with a few min, max and divisions by small constants. */
#ifndef DIMC_SYMSHAPE_SERIES_H
#define DIMC_SYMSHAPE_SERIES_H

#include "symshape/facts/facts.h"

/* The sum of `term` over the symbol `index` from 0 to count - 1, where count >= 0. NULL if no formula is
 * found. */
Dim facts_sum_over(Facts *facts, Dim term, Dim index, Dim count);

#endif
