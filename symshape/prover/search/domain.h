/* The values that a symbol may take, as an interval and a congruence: {{8, 20}, 4} is 8, 12, 16 and 20. */
#ifndef DIMC_SYMSHAPE_DOMAIN_H
#define DIMC_SYMSHAPE_DOMAIN_H

#include "symshape/expr/interval.h"

/* The values low, low + modulus, low + 2*modulus, ... up to high, which is one of them unless it is
 * UNBOUNDED. */
typedef struct Domain {
    Interval interval;
    Wide modulus;
} Domain;

#define ANY_SIZE ((Domain){{0, UNBOUNDED}, 1})

/* The values of `domain` that lie in `interval`. A lower bound that is too large to represent is ignored. */
Domain domain_within(Domain domain, Interval interval);

static inline bool domain_is_empty(Domain domain)
{
    return domain.interval.low > domain.interval.high;
}

#endif
