#include "symshape/prover/search/budget.h"

#include "base/env.h"

/* docs/prover.md lists these numbers. */
enum { RESERVE_ENTRIES = 300000, REFILL_ENTRIES = 20, GUARANTEED_ENTRIES = 1000 };

/* A small matrix with large coefficients can keep isl busy too, so a call that the reserve does not pay for
 * gets fewer operations. */
enum { OPERATIONS_FROM_RESERVE = 20000, GUARANTEED_OPERATIONS = 1000 };

Budget quick_budget(IslReserve *reserve)
{
    return (Budget){.samples = 24, .isl_calls = 40, .reserve = reserve};
}

Budget thorough_budget(IslReserve *reserve)
{
    return (Budget){.samples = 400, .isl_calls = 400, .thorough = true, .reserve = reserve};
}

static bool is_used_up(const IslReserve *reserve)
{
    return reserve->spent > RESERVE_ENTRIES;
}

bool budget_allows_isl(const Budget *budget, int entries)
{
    return budget->isl_calls > 0 &&
           (budget->entries + entries <= GUARANTEED_ENTRIES || !is_used_up(budget->reserve));
}

int budget_pay_for_isl(Budget *budget, int entries)
{
    budget->isl_calls--;
    budget->entries += entries;
    if (is_used_up(budget->reserve))
        return GUARANTEED_OPERATIONS;
    budget->reserve->spent += entries;
    return OPERATIONS_FROM_RESERVE;
}

void reserve_refill(IslReserve *reserve)
{
    reserve->spent = MAX(reserve->spent - REFILL_ENTRIES, 0);
}
