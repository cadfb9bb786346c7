#include "symshape/prover/search/domain.h"

Domain domain_within(Domain domain, Interval interval)
{
    Wide low = domain.interval.low;
    Interval both = interval_intersect(domain.interval, interval);
    both.low += wide_mod(low - both.low, domain.modulus);
    if (both.high < UNBOUNDED)
        both.high -= wide_mod(both.high - low, domain.modulus);
    if (both.low >= UNBOUNDED)
        return domain;
    return (Domain){both, domain.modulus};
}
