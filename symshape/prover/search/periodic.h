/* Decides predicates in one symbol by enumeration.
 *
 * A dim made of sums, divisions by constants, min and max is eventually quasi-linear: from some start on, it
 * grows by a fixed amount whenever the symbol grows by a fixed period. So the truth of a comparison is
 * eventually periodic, and a finite prefix of the domain shows all that can happen. For example, the truth of
 * `min(x, 5) + x % 2 == 6` is
 *
 *     x       0  1  2  3  4  5  6  7  8  9 ...
 *     holds   .  .  .  .  .  y  .  y  .  y ...
 *
 * and once x is past 5, it repeats with the period 2. */
#ifndef DIMC_SYMSHAPE_PERIODIC_H
#define DIMC_SYMSHAPE_PERIODIC_H

#include "symshape/expr/logic.h"
#include "symshape/prover/search/domain.h"

/* How much a dim in one symbol grows, far out in the domain, when the symbol grows by FAR_DISTANCE, which is
 * a multiple of every usual period. This estimates its slope; it proves nothing. */
#define FAR_DISTANCE ((Wide)4096 * 27 * 25 * 49)
Wide far_growth(Dim dim, Domain domain);

enum { LONGEST_PREFIX = 4096 };

/* The first `count` values of a domain. If `period` is 0, they are the whole domain. Otherwise the truth of
 * the predicates at all later values repeats that at the last `period` of them. */
typedef struct PeriodicPrefix {
    Dim symbol;
    Preds preds;
    Domain domain;
    int count, period;
} PeriodicPrefix;

/* Returns false if no such prefix is found, or if it would be longer than LONGEST_PREFIX. */
bool prefix_find(PeriodicPrefix *prefix, Dim symbol, Domain domain, Preds preds);

static inline Wide prefix_value(const PeriodicPrefix *prefix, Wide index)
{
    return prefix->domain.interval.low + (index * prefix->domain.modulus);
}

/* Whether all the predicates hold at that value. */
bool prefix_holds(const PeriodicPrefix *prefix, int index, bool *overflowed);

/* The smallest domain that contains every value at which they hold. */
Domain prefix_hull(const PeriodicPrefix *prefix);

#endif
