#include "symshape/prover/dominance.h"

#include "symshape/expr/point.h"
#include "symshape/prover/knowledge.h"
#include "symshape/prover/search/periodic.h"

enum { MAX_TERMS = 24, SAMPLED_VALUES = 48, LARGEST_RATIO = 1 << 20, PRECISION = 1 << 16 };

/* a <= b * top / bottom. A `bottom` of 0 says that no such ratio is known. */
typedef struct Ratio {
    Wide top, bottom;
} Ratio;

static const Ratio no_ratio = {1, 0};

static bool is_below(Ratio a, Ratio b)
{
    return a.top * b.bottom < b.top * a.bottom;
}

static Ratio reduced(Wide top, Wide bottom)
{
    Wide common = MAX(wide_gcd(top, bottom), 1);
    Ratio ratio = {top / common, bottom / common};
    return ratio.top > LARGEST_RATIO || ratio.bottom > LARGEST_RATIO ? no_ratio : ratio;
}

/* For two atoms of one symbol: the greatest ratio at its first values, or in the limit, if that is proved. */
static Ratio atom_ratio(Prover *prover, Dim a, Dim b)
{
    if (a == b)
        return (Ratio){1, 1};
    Domain domain = variable_of(prover, a->symbols.items[0])->domain;
    Ratio greatest = reduced(far_growth(a, domain), far_growth(b, domain));
    if (greatest.top <= 0 || greatest.bottom <= 0)
        greatest = (Ratio){0, 1};
    Wide value = domain.range.low;
    Assignment assignment = {a->symbols, &value};
    Point point = point_of(&assignment);
    for (int i = 0; i < SAMPLED_VALUES && value <= domain.range.high && greatest.bottom; i++) {
        Ratio here = reduced(dim_value(&point, a), dim_value(&point, b));
        greatest = is_below(greatest, here) ? here : greatest;
        value += domain.modulus;
    }
    bool proved = greatest.bottom > 0 && refutes(prover, pred_gt(dim_mul_int(a, (int64_t)greatest.bottom),
                                                                 dim_mul_int(b, (int64_t)greatest.top)));
    return proved ? greatest : no_ratio;
}

static bool are_comparable(Dim a, Dim b)
{
    return a == b ||
           (a->symbols.count == 1 && b->symbols.count == 1 && a->symbols.items[0] == b->symbols.items[0]);
}

/* A factor without a partner counts with its greatest value in a, and with its least in b. */
static Ratio monomial_ratio(Prover *prover, Dims a, Dims b)
{
    Ratio ratio = {1, 1};
    uint64_t taken = 0;
    for (int i = 0; i < a.count && ratio.bottom; i++) {
        int j = 0;
        while (j < b.count && ((taken >> j & 1) || !are_comparable(a.items[i], b.items[j])))
            j++;
        Ratio factor = j < b.count ? atom_ratio(prover, a.items[i], b.items[j])
                                   : reduced(known_range(prover, a.items[i]).high, 1);
        taken |= j < b.count ? (uint64_t)1 << j : 0;
        ratio = reduced(ratio.top * factor.top, ratio.bottom * factor.bottom);
    }
    for (int j = 0; j < b.count && ratio.bottom; j++)
        if (!(taken >> j & 1))
            ratio =
                reduced(ratio.top, ratio.bottom * MIN(known_range(prover, b.items[j]).low, LARGEST_RATIO));
    return ratio;
}

typedef struct Account {
    Dims factors;
    Wide amount;
} Account;

/* Pays a negative account from the positive ones, the cheapest first. Rounding is always to its loss. */
static bool pay(Prover *prover, Account *accounts, int count, Account debt)
{
    Ratio ratios[MAX_TERMS + 1];
    for (int i = 0; i < count; i++)
        ratios[i] =
            accounts[i].amount > 0 ? monomial_ratio(prover, debt.factors, accounts[i].factors) : no_ratio;
    for (Wide owed = -debt.amount; owed > 0;) {
        int best = 0;
        for (int i = 1; i < count; i++)
            best = is_below(ratios[i], ratios[best]) ? i : best;
        Ratio ratio = ratios[best];
        if (!ratio.bottom)
            return false;
        Wide price = -wide_floordiv(-owed * ratio.top, ratio.bottom);
        owed = price <= accounts[best].amount
                   ? 0
                   : owed - wide_floordiv(accounts[best].amount * ratio.bottom, ratio.top);
        accounts[best].amount -= MIN(price, accounts[best].amount);
        ratios[best] = no_ratio;
    }
    return true;
}

bool outweighs(Prover *prover, Dim dim)
{
    if (dim->term_count > MAX_TERMS || dim->constant.big)
        return false;
    Account accounts[MAX_TERMS + 1];
    for (int i = 0; i < dim->term_count; i++) {
        Term term = dim->terms[i];
        for (int j = 0; j < term.monomial->factors.count; j++)
            if (term.coefficient.big || known_range(prover, term.monomial->factors.items[j]).low < 0)
                return false;
        accounts[i] = (Account){term.monomial->factors, (Wide)term.coefficient.small * PRECISION};
    }
    int count = dim->term_count + 1;
    accounts[count - 1] = (Account){NO_DIMS, (Wide)dim->constant.small * PRECISION};
    for (int i = 0; i < count; i++)
        if (accounts[i].amount < 0 && !pay(prover, accounts, count, accounts[i]))
            return false;
    return true;
}
