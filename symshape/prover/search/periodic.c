#include "symshape/prover/search/periodic.h"

#include "symshape/expr/point.h"
#include "symshape/expr/residue.h"

Wide far_growth(Dim dim, Domain domain)
{
    Wide value = domain.range.low + FAR_STEP;
    Assignment assignment = {dim->symbols, &value};
    Point point = point_of(&assignment);
    Wide before = dim_value(&point, dim);
    value += FAR_STEP;
    Wide growth = dim_value(&point, dim) - before;
    return point.overflowed || growth >= UNBOUNDED || growth <= -UNBOUNDED ? 0 : growth;
}

/* From `start` on, a dim grows by `step` whenever the symbol grows by `period`. */
typedef struct Trend {
    Wide start, period, step;
} Trend;

enum { LONGEST_PERIOD = 1 << 16 };
#define LARGEST_STEP ((Wide)1 << 40)

typedef struct Analysis {
    Dim symbol;
    Wide first; /* smaller values are of no interest */
    int work;   /* evaluations left */
    bool failed;
} Analysis;

static Trend checked(Analysis *analysis, Trend trend)
{
    if (trend.period > LONGEST_PERIOD || trend.step > LARGEST_STEP || trend.step < -LARGEST_STEP ||
        trend.start >= UNBOUNDED)
        analysis->failed = true;
    return analysis->failed ? (Trend){0, 1, 0} : trend;
}

/* The same trend over a period and from a start that suit `other` too. */
static Trend in_step_with(Analysis *analysis, Trend trend, Trend other)
{
    Wide times = other.period / wide_gcd(trend.period, other.period);
    return checked(analysis,
                   (Trend){MAX(trend.start, other.start), trend.period * times, trend.step * times});
}

static Trend trend_of(Analysis *analysis, Dim dim);

/* Moves the start to where a dim that grows or falls has its final sign. */
static Trend past_zero(Analysis *analysis, Dim dim, Trend trend)
{
    if (trend.step == 0)
        return trend;
    analysis->work -= (int)trend.period;
    analysis->failed |= analysis->work < 0;
    Wide value = trend.start;
    Assignment assignment = {{&analysis->symbol, 1}, &value};
    Point point = point_of(&assignment);
    Wide start = trend.start;
    Wide sign = trend.step > 0 ? 1 : -1;
    for (; value < trend.start + trend.period && !analysis->failed; value++) {
        Wide shortfall = -sign * dim_value(&point, dim);
        analysis->failed |= point.overflowed || shortfall >= UNBOUNDED;
        if (shortfall >= 0 && !analysis->failed)
            start = MAX(start, value + 1 + (shortfall / (sign * trend.step) * trend.period));
    }
    return checked(analysis, (Trend){start, trend.period, trend.step});
}

static Trend sum_trend(Analysis *analysis, Dim dim)
{
    Trend total = {analysis->first, 1, 0};
    for (int i = 0; i < dim->term_count && !analysis->failed; i++) {
        Trend term = in_step_with(analysis, trend_of(analysis, dim->terms[i].monomial), total);
        total = in_step_with(analysis, total, term);
        analysis->failed |= dim->terms[i].coefficient.big != NULL;
        total.step += term.step * dim->terms[i].coefficient.small;
        total = checked(analysis, total);
    }
    return total;
}

/* The trend of an operand, from where it stays on one side of every earlier operand. */
static Trend extreme_trend(Analysis *analysis, Dim atom)
{
    Trend best = trend_of(analysis, atom->operands.items[0]);
    for (int i = 1; i < atom->operands.count && !analysis->failed; i++) {
        Trend next = in_step_with(analysis, trend_of(analysis, atom->operands.items[i]), best);
        for (int j = 0; j < i && !analysis->failed; j++) {
            Dim gap = dim_sub(atom->operands.items[i], atom->operands.items[j]);
            next = in_step_with(analysis, next, past_zero(analysis, gap, trend_of(analysis, gap)));
        }
        best = in_step_with(analysis, best, next);
        best.step = atom->kind == NODE_MIN ? MIN(best.step, next.step) : MAX(best.step, next.step);
    }
    return best;
}

static Trend trend_of(Analysis *analysis, Dim dim)
{
    analysis->failed |= --analysis->work < 0;
    if (analysis->failed || dim->kind == NODE_SYMBOL)
        return (Trend){analysis->first, 1, 1};
    if (dim->kind == NODE_SUM)
        return sum_trend(analysis, dim);
    if (is_extreme(dim))
        return extreme_trend(analysis, dim);
    Dim first = dim->operands.items[0];
    Trend trend = trend_of(analysis, first);
    if (is_constant_division(dim)) {
        Wide divisor = dim->operands.items[1]->range.low;
        Wide common = wide_gcd(trend.step, divisor);
        analysis->failed |= divisor > LONGEST_PERIOD;
        return checked(analysis,
                       (Trend){trend.start, trend.period * (divisor / common), trend.step / common});
    }
    if (dim->kind == NODE_BROADCAST && trend.step != 0)
        return past_zero(analysis, dim_add_int(first, -1), trend);
    for (int i = 1; i < dim->operands.count; i++) { /* anything repeats if all its operands do */
        Trend next = trend_of(analysis, dim->operands.items[i]);
        analysis->failed |= trend.step != 0 || next.step != 0;
        trend = in_step_with(analysis, trend, next);
    }
    return trend;
}

static Dim moved_symbol(void *start, Dim symbol)
{
    return dim_add(symbol, dim_wide(symbol->pool, *(const Wide *)start));
}

/* From where on the sign of a dim repeats. A square has no trend, but its remainders repeat. Or, once the
 * symbol is counted from far enough out, all terms have one sign: x*x - 4*x - 45 is y*y + 28*y + 147 for x =
 * y + 16. */
static Trend sign_trend(Analysis *analysis, Dim dim)
{
    enum { LARGEST_MOVED = 24 };
    Trend trend = past_zero(analysis, dim, trend_of(analysis, dim));
    int period = analysis->failed ? residue_period(dim) : 0;
    if (period) {
        analysis->failed = false;
        return (Trend){analysis->first, period, 0};
    }
    /* Moving multiplies the factors out, and could turn a divisor into the constant 0. */
    if (dim->size > LARGEST_MOVED || analysis->first > INT32_MAX || dim->divisor_depth || analysis->work < 0)
        return trend;
    for (int skipped = 4; analysis->failed && skipped < WINDOW_LIMIT; skipped *= 8) {
        trend = (Trend){analysis->first + skipped, 1, 0};
        analysis->failed = range_holds(dim_substitute(dim, moved_symbol, &trend.start)->range, 0);
    }
    return trend;
}

static Trend truth_trend(Analysis *analysis, Preds preds, Trend trend)
{
    for (int i = 0; i < preds.count && !analysis->failed; i++) {
        Pred pred = preds.items[i];
        if (pred->dim)
            trend = in_step_with(analysis, trend, sign_trend(analysis, pred->dim));
        trend = truth_trend(analysis, pred->parts, trend);
    }
    return trend;
}

bool window_open(Window *window, Dim symbol, Domain domain, Preds preds)
{
    enum { FEW_VALUES = 32 };
    Wide span = domain.range.high - domain.range.low;
    Wide all = domain.range.high >= UNBOUNDED ? UNBOUNDED : wide_floordiv(span, domain.modulus) + 1;
    Wide count = all;
    Wide period = 0;
    if (all > FEW_VALUES) {
        Analysis analysis = {symbol, domain.range.low, 4 * WINDOW_LIMIT, false};
        Trend trend =
            truth_trend(&analysis, preds, checked(&analysis, (Trend){analysis.first, domain.modulus, 0}));
        Wide needed = -wide_floordiv(domain.range.low - trend.start - trend.period, domain.modulus);
        if (!analysis.failed && needed < all) {
            count = needed;
            period = trend.period / domain.modulus;
        }
    }
    if (count > WINDOW_LIMIT || count * largest_size(preds) > MOST_EVALUATED)
        return false;
    *window = (Window){symbol, preds, domain, (int)MAX(count, 0), (int)period};
    return true;
}

bool window_holds(const Window *window, int index, bool *overflowed)
{
    Wide value = window_value(window, index);
    Assignment assignment = {{&window->symbol, 1}, &value};
    Point point = point_of(&assignment);
    bool holds = all_hold(&point, window->preds);
    *overflowed |= point.overflowed;
    return holds;
}

Domain window_hull(const Window *window)
{
    bool overflowed = false;
    int first = -1;
    int last = window->count - 1;
    while (last >= 0 && !window_holds(window, last, &overflowed))
        last--;
    Wide stride = 0;
    for (int i = 0; i <= last && stride != 1; i++) {
        if (!window_holds(window, i, &overflowed))
            continue;
        first = first < 0 ? i : first;
        stride = wide_gcd(stride, i - first);
    }
    if (overflowed)
        return window->domain;
    if (first < 0)
        return (Domain){{1, 0}, 1};
    bool repeats = last >= window->count - window->period;
    stride = repeats ? wide_gcd(stride, window->period) : MAX(stride, 1);
    Domain hull = {{window_value(window, first), UNBOUNDED}, stride * window->domain.modulus};
    return domain_within(hull, (Range){0, repeats ? window->domain.range.high : window_value(window, last)});
}
