#include "symshape/prover/search/periodic.h"

#include "symshape/expr/point.h"
#include "symshape/expr/residue.h"

Wide far_growth(Dim dim, Domain domain)
{
    Wide value = domain.interval.low + FAR_DISTANCE;
    Assignment assignment = {dim->symbols, &value};
    Point point = point_of(&assignment);
    Wide before = dim_value(&point, dim);
    value += FAR_DISTANCE;
    Wide growth = dim_value(&point, dim) - before;
    return point.overflowed || growth >= UNBOUNDED || growth <= -UNBOUNDED ? 0 : growth;
}

/* The quasi-linear growth of a dim: from `start` on, it grows by `increment` whenever the symbol grows by
 * `period`. */
typedef struct Growth {
    Wide start, period, increment;
} Growth;

enum { LONGEST_PERIOD = 1 << 16 };
#define LARGEST_INCREMENT ((Wide)1 << 40)

typedef struct GrowthAnalysis {
    Dim symbol;
    Wide first; /* smaller values are of no interest */
    int work;   /* evaluations left */
    bool failed;
} GrowthAnalysis;

static Growth checked(GrowthAnalysis *analysis, Growth growth)
{
    if (growth.period > LONGEST_PERIOD || growth.increment > LARGEST_INCREMENT ||
        growth.increment < -LARGEST_INCREMENT || growth.start >= UNBOUNDED)
        analysis->failed = true;
    return analysis->failed ? (Growth){0, 1, 0} : growth;
}

/* The same growth, over the least common multiple of the two periods and from the later of the two starts. */
static Growth aligned_with(GrowthAnalysis *analysis, Growth growth, Growth other)
{
    Wide times = other.period / wide_gcd(growth.period, other.period);
    return checked(analysis,
                   (Growth){MAX(growth.start, other.start), growth.period * times, growth.increment * times});
}

static Growth growth_of(GrowthAnalysis *analysis, Dim dim);

/* Moves the start to where a dim that grows or falls has its final sign. */
static Growth past_zero(GrowthAnalysis *analysis, Dim dim, Growth growth)
{
    if (growth.increment == 0)
        return growth;
    analysis->work -= (int)growth.period;
    analysis->failed |= analysis->work < 0;
    Wide value = growth.start;
    Assignment assignment = {{&analysis->symbol, 1}, &value};
    Point point = point_of(&assignment);
    Wide start = growth.start;
    Wide sign = growth.increment > 0 ? 1 : -1;
    for (; value < growth.start + growth.period && !analysis->failed; value++) {
        Wide shortfall = -sign * dim_value(&point, dim);
        analysis->failed |= point.overflowed || shortfall >= UNBOUNDED;
        if (shortfall >= 0 && !analysis->failed)
            start = MAX(start, value + 1 + (shortfall / (sign * growth.increment) * growth.period));
    }
    return checked(analysis, (Growth){start, growth.period, growth.increment});
}

static Growth sum_growth(GrowthAnalysis *analysis, Dim dim)
{
    Growth total = {analysis->first, 1, 0};
    for (int i = 0; i < dim->term_count && !analysis->failed; i++) {
        Growth term = aligned_with(analysis, growth_of(analysis, dim->terms[i].monomial), total);
        total = aligned_with(analysis, total, term);
        analysis->failed |= dim->terms[i].coefficient.big != NULL;
        total.increment += term.increment * dim->terms[i].coefficient.small;
        total = checked(analysis, total);
    }
    return total;
}

/* Far enough out, the operands no longer cross. From there a min grows as its slowest operand does, and a max
 * as its fastest. */
static Growth minmax_growth(GrowthAnalysis *analysis, Dim atom)
{
    Growth best = growth_of(analysis, atom->operands.items[0]);
    for (int i = 1; i < atom->operands.count && !analysis->failed; i++) {
        Growth next = aligned_with(analysis, growth_of(analysis, atom->operands.items[i]), best);
        for (int j = 0; j < i && !analysis->failed; j++) {
            Dim gap = dim_sub(atom->operands.items[i], atom->operands.items[j]);
            next = aligned_with(analysis, next, past_zero(analysis, gap, growth_of(analysis, gap)));
        }
        best = aligned_with(analysis, best, next);
        best.increment = atom->kind == NODE_MIN ? MIN(best.increment, next.increment)
                                                : MAX(best.increment, next.increment);
    }
    return best;
}

static Growth truth_period(GrowthAnalysis *analysis, Preds preds, Growth growth);

/* Far enough out, the condition repeats. The cases that it still takes there must grow alike. */
static Growth conditional_growth(GrowthAnalysis *analysis, Dim atom)
{
    Growth all = truth_period(analysis, PREDS(atom->condition), (Growth){analysis->first, 1, 0});
    analysis->work -= (int)all.period;
    bool is_taken[2] = {false, false};
    Wide value = all.start;
    Assignment assignment = {{&analysis->symbol, 1}, &value};
    Point point = point_of(&assignment);
    for (; value < all.start + all.period; value++)
        is_taken[!pred_value(&point, atom->condition)] = true;
    analysis->failed |= point.overflowed;
    for (int i = 0; i < 2; i++) {
        if (!is_taken[i])
            continue;
        Growth next = aligned_with(analysis, growth_of(analysis, atom->operands.items[i]), all);
        analysis->failed |=
            i == 1 && is_taken[0] && aligned_with(analysis, all, next).increment != next.increment;
        all = next;
    }
    return checked(analysis, all);
}

static Growth growth_of(GrowthAnalysis *analysis, Dim dim)
{
    analysis->failed |= --analysis->work < 0;
    if (analysis->failed || dim->kind == NODE_SYMBOL)
        return (Growth){analysis->first, 1, 1};
    if (dim->kind == NODE_SUM)
        return sum_growth(analysis, dim);
    if (is_minmax(dim))
        return minmax_growth(analysis, dim);
    if (dim->condition)
        return conditional_growth(analysis, dim);
    Dim first = dim->operands.items[0];
    Growth growth = growth_of(analysis, first);
    if (is_constant_division(dim)) {
        Wide divisor = dim->operands.items[1]->interval.low;
        Wide common = wide_gcd(growth.increment, divisor);
        analysis->failed |= divisor > LONGEST_PERIOD;
        return checked(analysis,
                       (Growth){growth.start, growth.period * (divisor / common), growth.increment / common});
    }
    if (dim->kind == NODE_BROADCAST && growth.increment != 0)
        return past_zero(analysis, dim_add_int(first, -1), growth);
    for (int i = 1; i < dim->operands.count; i++) { /* any operation is periodic if its operands are */
        Growth next = growth_of(analysis, dim->operands.items[i]);
        analysis->failed |= growth.increment != 0 || next.increment != 0;
        growth = aligned_with(analysis, growth, next);
    }
    return growth;
}

static Dim shifted_symbol(void *start, Dim symbol)
{
    return dim_add(symbol, dim_wide(symbol->pool, *(const Wide *)start));
}

/* A start and a period for the sign of a dim. A dim with a square is not quasi-linear, but two cases still
 * work. It may consist of remainders alone, which repeat. Or all of its terms may have one sign once the
 * symbol is shifted: with x = y + 16, the dim x*x - 4*x - 45 is y*y + 28*y + 147, which is positive. */
static Growth sign_period(GrowthAnalysis *analysis, Dim dim)
{
    enum { LARGEST_SHIFTED = 24 };
    Growth growth = past_zero(analysis, dim, growth_of(analysis, dim));
    int period = analysis->failed ? residue_period(dim) : 0;
    if (period) {
        analysis->failed = false;
        return (Growth){analysis->first, period, 0};
    }
    /* Shifting multiplies the factors out, and could turn a divisor into the constant 0. */
    if (dim->size > LARGEST_SHIFTED || analysis->first > INT32_MAX || dim->divisor_depth ||
        analysis->work < 0)
        return growth;
    for (int skipped = 4; analysis->failed && skipped < LONGEST_PREFIX; skipped *= 8) {
        growth = (Growth){analysis->first + skipped, 1, 0};
        analysis->failed = interval_contains(dim_substitute(dim, shifted_symbol, &growth.start)->interval, 0);
    }
    return growth;
}

static Growth truth_period(GrowthAnalysis *analysis, Preds preds, Growth growth)
{
    for (int i = 0; i < preds.count && !analysis->failed; i++) {
        Pred pred = preds.items[i];
        if (pred->dim)
            growth = aligned_with(analysis, growth, sign_period(analysis, pred->dim));
        growth = truth_period(analysis, pred->parts, growth);
    }
    return growth;
}

bool prefix_find(PeriodicPrefix *prefix, Dim symbol, Domain domain, Preds preds)
{
    enum { FEW_VALUES = 32 };
    Wide span = domain.interval.high - domain.interval.low;
    Wide all = domain.interval.high >= UNBOUNDED ? UNBOUNDED : wide_floordiv(span, domain.modulus) + 1;
    Wide count = all;
    Wide period = 0;
    if (all > FEW_VALUES) {
        GrowthAnalysis analysis = {symbol, domain.interval.low, 4 * LONGEST_PREFIX, false};
        Growth growth =
            truth_period(&analysis, preds, checked(&analysis, (Growth){analysis.first, domain.modulus, 0}));
        Wide needed = -wide_floordiv(domain.interval.low - growth.start - growth.period, domain.modulus);
        if (!analysis.failed && needed < all) {
            count = needed;
            period = growth.period / domain.modulus;
        }
    }
    if (count > LONGEST_PREFIX || count * largest_size(preds) > MOST_EVALUATED)
        return false;
    *prefix = (PeriodicPrefix){symbol, preds, domain, (int)MAX(count, 0), (int)period};
    return true;
}

bool prefix_holds(const PeriodicPrefix *prefix, int index, bool *overflowed)
{
    Wide value = prefix_value(prefix, index);
    Assignment assignment = {{&prefix->symbol, 1}, &value};
    Point point = point_of(&assignment);
    bool holds = all_hold(&point, prefix->preds);
    *overflowed |= point.overflowed;
    return holds;
}

Domain prefix_hull(const PeriodicPrefix *prefix)
{
    bool overflowed = false;
    int first = -1;
    int last = prefix->count - 1;
    while (last >= 0 && !prefix_holds(prefix, last, &overflowed))
        last--;
    Wide stride = 0;
    for (int i = 0; i <= last && stride != 1; i++) {
        if (!prefix_holds(prefix, i, &overflowed))
            continue;
        first = first < 0 ? i : first;
        stride = wide_gcd(stride, i - first);
    }
    if (overflowed)
        return prefix->domain;
    if (first < 0)
        return (Domain){{1, 0}, 1};
    bool repeats = last >= prefix->count - prefix->period;
    stride = repeats ? wide_gcd(stride, prefix->period) : MAX(stride, 1);
    Domain hull = {{prefix_value(prefix, first), UNBOUNDED}, stride * prefix->domain.modulus};
    return domain_within(hull,
                         (Interval){0, repeats ? prefix->domain.interval.high : prefix_value(prefix, last)});
}
