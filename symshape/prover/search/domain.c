#include "symshape/prover/search/domain.h"

Domain domain_within(Domain domain, Range range)
{
    Wide low = domain.range.low;
    Range both = range_meet(domain.range, range);
    both.low += wide_mod(low - both.low, domain.modulus);
    if (both.high < UNBOUNDED)
        both.high -= wide_mod(both.high - low, domain.modulus);
    if (both.low >= UNBOUNDED)
        return domain;
    return (Domain){both, domain.modulus};
}
