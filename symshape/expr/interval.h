/* Intervals that hold every value of a dim. An end that is too large to keep is moved outwards. */
#ifndef DIMC_SYMSHAPE_INTERVAL_H
#define DIMC_SYMSHAPE_INTERVAL_H

#include "symshape/expr/dim.h"
#include "symshape/expr/num.h"

/* As an end of a range, with either sign: there is no bound. */
#define UNBOUNDED ((Wide)1 << 100)

typedef struct Range {
    Wide low, high; /* both included */
} Range;

#define ANY_VALUE ((Range){-UNBOUNDED, UNBOUNDED})

static inline bool range_holds(Range range, Wide value)
{
    return range.low <= value && value <= range.high;
}

static inline Range range_meet(Range a, Range b)
{
    return (Range){MAX(a.low, b.low), MIN(a.high, b.high)};
}

static inline Range range_neg(Range a)
{
    return (Range){-a.high, -a.low};
}

Range range_of_num(Num value);
Range range_add(Range a, Range b);
Range range_mul(Range a, Range b);
Range range_floordiv(Range a, Range b);

/* The range of a dim from those of its parts: `part_range` gives them, or if it is NULL the nodes do. */
typedef Range (*PartRange)(void *user, Dim part);
Range range_from_parts(Dim dim, PartRange part_range, void *user);

#endif
