#include "symshape/prover/dominance.h"

#include "symshape/expr/point.h"
#include "symshape/prover/knowledge.h"
#include "symshape/prover/search/periodic.h"

enum { MAX_TERMS = 24, SAMPLED_VALUES = 48, LARGEST_RATIO = 1 << 20, PRECISION = 1 << 16 };

/* a <= b * numerator / denominator. A denominator of 0 says that no such ratio is known. */
typedef struct Ratio {
    Wide numerator, denominator;
} Ratio;

static const Ratio no_ratio = {1, 0};

static bool is_below(Ratio a, Ratio b)
{
    return a.numerator * b.denominator < b.numerator * a.denominator;
}

static Ratio reduced(Wide numerator, Wide denominator)
{
    Wide common = MAX(wide_gcd(numerator, denominator), 1);
    Ratio ratio = {numerator / common, denominator / common};
    return ratio.numerator > LARGEST_RATIO || ratio.denominator > LARGEST_RATIO ? no_ratio : ratio;
}

/* A bound on a / b, for two atoms in the same symbol. The candidate is the greatest ratio at the first values
 * of the symbol and in the limit. It is returned only if it is then proved. */
static Ratio atom_ratio(Prover *prover, Dim a, Dim b)
{
    if (a == b)
        return (Ratio){1, 1};
    Domain domain = symbol_state(prover, a->symbols.items[0])->domain;
    Ratio greatest = reduced(far_growth(a, domain), far_growth(b, domain));
    if (greatest.numerator <= 0 || greatest.denominator <= 0)
        greatest = (Ratio){0, 1};
    Wide value = domain.interval.low;
    Assignment assignment = {a->symbols, &value};
    Point point = point_of(&assignment);
    for (int i = 0; i < SAMPLED_VALUES && value <= domain.interval.high && greatest.denominator; i++) {
        Ratio here = reduced(dim_value(&point, a), dim_value(&point, b));
        greatest = is_below(greatest, here) ? here : greatest;
        value += domain.modulus;
    }
    bool proved =
        greatest.denominator > 0 && refutes(prover, pred_gt(dim_mul_int(a, (int64_t)greatest.denominator),
                                                            dim_mul_int(b, (int64_t)greatest.numerator)));
    return proved ? greatest : no_ratio;
}

static bool are_comparable(Dim a, Dim b)
{
    return a == b ||
           (a->symbols.count == 1 && b->symbols.count == 1 && a->symbols.items[0] == b->symbols.items[0]);
}

/* A bound on the ratio of two monomials, given as their factors. Factors in the same symbol are paired. One
 * without a partner counts with its greatest value in a, and with its least value in b. */
static Ratio monomial_ratio(Prover *prover, Dims a, Dims b)
{
    Ratio ratio = {1, 1};
    uint64_t taken = 0;
    for (int i = 0; i < a.count && ratio.denominator; i++) {
        int j = 0;
        while (j < b.count && ((taken >> j & 1) || !are_comparable(a.items[i], b.items[j])))
            j++;
        Ratio factor = j < b.count ? atom_ratio(prover, a.items[i], b.items[j])
                                   : reduced(known_interval(prover, a.items[i]).high, 1);
        taken |= j < b.count ? (uint64_t)1 << j : 0;
        ratio = reduced(ratio.numerator * factor.numerator, ratio.denominator * factor.denominator);
    }
    for (int j = 0; j < b.count && ratio.denominator; j++)
        if (!(taken >> j & 1))
            ratio = reduced(ratio.numerator,
                            ratio.denominator * MIN(known_interval(prover, b.items[j]).low, LARGEST_RATIO));
    return ratio;
}

/* A term of the polynomial, with its coefficient in units of 1 / PRECISION. */
typedef struct WeightedTerm {
    Dims factors;
    Wide weight;
} WeightedTerm;

/* Cancels a negative term against the positive ones, and reduces their weights by what that uses up. It takes
 * the one with the best ratio first, and always rounds to the safe side. Returns false if they do not
 * suffice. */
static bool cover(Prover *prover, WeightedTerm *terms, int count, WeightedTerm negative)
{
    Ratio ratios[MAX_TERMS + 1];
    for (int i = 0; i < count; i++)
        ratios[i] =
            terms[i].weight > 0 ? monomial_ratio(prover, negative.factors, terms[i].factors) : no_ratio;
    for (Wide uncovered = -negative.weight; uncovered > 0;) {
        int best = 0;
        for (int i = 1; i < count; i++)
            best = is_below(ratios[i], ratios[best]) ? i : best;
        Ratio ratio = ratios[best];
        if (!ratio.denominator)
            return false;
        Wide needed = -wide_floordiv(-uncovered * ratio.numerator, ratio.denominator);
        uncovered = needed <= terms[best].weight
                        ? 0
                        : uncovered - wide_floordiv(terms[best].weight * ratio.denominator, ratio.numerator);
        terms[best].weight -= MIN(needed, terms[best].weight);
        ratios[best] = no_ratio;
    }
    return true;
}

bool is_nonnegative_by_dominance(Prover *prover, Dim dim)
{
    if (dim->term_count > MAX_TERMS || dim->constant.big)
        return false;
    WeightedTerm terms[MAX_TERMS + 1];
    for (int i = 0; i < dim->term_count; i++) {
        Term term = dim->terms[i];
        for (int j = 0; j < term.monomial->factors.count; j++)
            if (term.coefficient.big || known_interval(prover, term.monomial->factors.items[j]).low < 0)
                return false;
        terms[i] = (WeightedTerm){term.monomial->factors, (Wide)term.coefficient.small * PRECISION};
    }
    int count = dim->term_count + 1;
    terms[count - 1] = (WeightedTerm){NO_DIMS, (Wide)dim->constant.small * PRECISION};
    for (int i = 0; i < count; i++)
        if (terms[i].weight < 0 && !cover(prover, terms, count, terms[i]))
            return false;
    return true;
}
