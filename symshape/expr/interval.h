/* Interval arithmetic: bounds that contain every value of a dim. An end that is too large to represent is
 * moved outwards, so an interval may be too wide but is never too narrow. */
#ifndef DIMC_SYMSHAPE_INTERVAL_H
#define DIMC_SYMSHAPE_INTERVAL_H

#include "symshape/expr/dim.h"
#include "symshape/expr/num.h"

/* As an end of an interval, with either sign: there is no bound. */
#define UNBOUNDED ((Wide)1 << 100)

typedef struct Interval {
    Wide low, high; /* both included */
} Interval;

#define ANY_VALUE ((Interval){-UNBOUNDED, UNBOUNDED})

static inline bool interval_contains(Interval interval, Wide value)
{
    return interval.low <= value && value <= interval.high;
}

static inline Interval interval_intersect(Interval a, Interval b)
{
    return (Interval){MAX(a.low, b.low), MIN(a.high, b.high)};
}

static inline Interval interval_neg(Interval a)
{
    return (Interval){-a.high, -a.low};
}

Interval interval_of_num(Num value);
Interval interval_add(Interval a, Interval b);
Interval interval_mul(Interval a, Interval b);
Interval interval_floordiv(Interval a, Interval b);

/* The interval of a dim, from those of its monomials or operands. `part_interval` gives these; if it is NULL,
 * the intervals that are stored in the nodes are used. */
typedef Interval (*PartInterval)(void *user, Dim part);
Interval interval_from_parts(Dim dim, PartInterval part_interval, void *user);

#endif
