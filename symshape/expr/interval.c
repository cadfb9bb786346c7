/* Plain interval arithmetic forgets that x // 4 grows with x, and finds no bounds for x - 4*(x // 4). So a
 * sum is also bounded with x // 4 rewritten as (x - r) / 4, for a remainder r in [0, 3]. Then x cancels, and
 * the interval is [0, 3]. */
#include "symshape/expr/interval.h"

#include "symshape/expr/node.h"

typedef struct PartSource {
    PartInterval interval;
    void *user;
} PartSource;

static Interval part(PartSource parts, Dim dim)
{
    return parts.interval ? parts.interval(parts.user, dim) : dim->interval;
}

static Interval clamped(Wide low, Wide high)
{
    return (Interval){MAX(-UNBOUNDED, MIN(low, UNBOUNDED - 1)), MIN(UNBOUNDED, MAX(high, 1 - UNBOUNDED))};
}

static bool is_unbounded(Wide end)
{
    return end <= -UNBOUNDED || end >= UNBOUNDED;
}

static Interval exactly(Wide value)
{
    return clamped(value, value);
}

Interval interval_of_num(Num value)
{
    Wide wide;
    return exactly(num_to_wide(value, &wide) ? wide : num_sign(value) * UNBOUNDED);
}

Interval interval_add(Interval a, Interval b)
{
    return clamped(is_unbounded(a.low) || is_unbounded(b.low) ? -UNBOUNDED : a.low + b.low,
                   is_unbounded(a.high) || is_unbounded(b.high) ? UNBOUNDED : a.high + b.high);
}

static Wide multiply_ends(Wide a, Wide b)
{
    __int128 product;
    if (!__builtin_mul_overflow(a, b, &product))
        return product;
    return (a < 0) != (b < 0) ? -UNBOUNDED : UNBOUNDED;
}

Interval interval_mul(Interval a, Interval b)
{
    if (a.low >= 0 && b.low >= 0)
        return clamped(multiply_ends(a.low, b.low), multiply_ends(a.high, b.high));
    Wide ends[] = {multiply_ends(a.low, b.low), multiply_ends(a.low, b.high), multiply_ends(a.high, b.low),
                   multiply_ends(a.high, b.high)};
    return clamped(MIN(MIN(ends[0], ends[1]), MIN(ends[2], ends[3])),
                   MAX(MAX(ends[0], ends[1]), MAX(ends[2], ends[3])));
}

static Interval hull(Interval a, Interval b)
{
    return (Interval){MIN(a.low, b.low), MAX(a.high, b.high)};
}

static Interval divide_by_positive(Interval a, Interval b)
{
    return (Interval){is_unbounded(a.low) ? a.low : wide_floordiv(a.low, a.low < 0 ? b.low : b.high),
                      is_unbounded(a.high) ? a.high : wide_floordiv(a.high, a.high < 0 ? b.high : b.low)};
}

Interval interval_floordiv(Interval a, Interval b)
{
    Interval result = interval_contains(b, 0) ? exactly(0) : (Interval){UNBOUNDED, -UNBOUNDED};
    if (b.high > 0)
        result = hull(result, divide_by_positive(a, (Interval){MAX(b.low, 1), b.high}));
    if (b.low < 0)
        result = hull(result, divide_by_positive(interval_neg(a), (Interval){MAX(-b.high, 1), -b.low}));
    return result;
}

static Interval fold_operands(PartSource parts, Dim dim)
{
    Interval result = part(parts, dim->operands.items[0]);
    for (int i = 1; i < dim->operands.count; i++) {
        Interval next = part(parts, dim->operands.items[i]);
        switch (dim->kind) {
        case NODE_PRODUCT: result = interval_mul(result, next); break;
        case NODE_DIV: result = interval_floordiv(result, next); break;
        case NODE_MIN: result = (Interval){MIN(result.low, next.low), MIN(result.high, next.high)}; break;
        case NODE_MAX: result = (Interval){MAX(result.low, next.low), MAX(result.high, next.high)}; break;
        case NODE_BROADCAST: result = interval_contains(result, 1) ? hull(result, next) : result; break;
        case NODE_CONDITIONAL: result = hull(result, next); break;
        default: return ANY_VALUE;
        }
    }
    return result;
}

enum { FRACTION_TERMS = 16, MAX_REWRITES = 6, SAFE_BITS = 31 };

/* A dim with some divisions rewritten as fractions. It says that
 * scale * dim lies in rest + the sum of coefficients[i] * monomials[i]. */
typedef struct FractionSum {
    Dim monomials[FRACTION_TERMS];
    Wide coefficients[FRACTION_TERMS];
    int count;
    Wide scale;
    Interval rest;
} FractionSum;

/* Whether products of a few such numbers are safe from overflow. */
static bool is_safe(Wide value)
{
    return value > -((Wide)1 << SAFE_BITS) && value < (Wide)1 << SAFE_BITS;
}

static bool fraction_sum_add(FractionSum *sum, Dim dim, Wide factor)
{
    for (int i = 0; i < dim->term_count; i++) {
        Term term = dim->terms[i];
        int at = dims_find((Dims){sum->monomials, sum->count}, term.monomial);
        if (term.coefficient.big || (at < 0 && sum->count == FRACTION_TERMS))
            return false;
        if (at < 0) {
            at = sum->count++;
            sum->monomials[at] = term.monomial;
            sum->coefficients[at] = 0;
        }
        sum->coefficients[at] += factor * term.coefficient.small;
    }
    sum->rest = interval_add(sum->rest, interval_mul(exactly(factor), interval_of_num(dim->constant)));
    return true;
}

/* Replaces the deepest k * (a // c) by k * (a - r) / c, with r in [0, c - 1]. */
static bool rewrite_one_division(FractionSum *sum)
{
    int at = -1;
    for (int i = 0; i < sum->count; i++) {
        if (!is_safe(sum->coefficients[i]))
            return false;
        if (sum->coefficients[i] && is_constant_division(sum->monomials[i]) &&
            (at < 0 || sum->monomials[i]->depth > sum->monomials[at]->depth))
            at = i;
    }
    if (at < 0 || !is_safe(sum->scale))
        return false;
    Dims operands = sum->monomials[at]->operands;
    Wide divisor = operands.items[1]->interval.low;
    if (!is_safe(divisor))
        return false;
    Wide common = wide_gcd(sum->coefficients[at], divisor);
    Wide factor = sum->coefficients[at] / common;
    Wide growth = divisor / common;
    sum->coefficients[at] = 0;
    for (int i = 0; i < sum->count; i++)
        sum->coefficients[i] *= growth;
    sum->scale *= growth;
    sum->rest = interval_add(interval_mul(sum->rest, exactly(growth)),
                             interval_mul(exactly(-factor), (Interval){0, divisor - 1}));
    return fraction_sum_add(sum, operands.items[0], factor);
}

static Interval fraction_sum_interval(PartSource parts, const FractionSum *sum)
{
    Interval total = sum->rest;
    for (int i = 0; i < sum->count; i++)
        if (sum->coefficients[i])
            total = interval_add(total,
                                 interval_mul(exactly(sum->coefficients[i]), part(parts, sum->monomials[i])));
    Interval scale = exactly(sum->scale);
    return (Interval){-divide_by_positive(interval_neg(total), scale).high,
                      divide_by_positive(total, scale).high};
}

static Interval sum_interval(PartSource parts, Dim dim)
{
    Interval total = interval_of_num(dim->constant);
    for (int i = 0; i < dim->term_count; i++) {
        Term term = dim->terms[i];
        total =
            interval_add(total, interval_mul(interval_of_num(term.coefficient), part(parts, term.monomial)));
    }
    if (dim->depth == 0 || dim->term_count < 2)
        return total;
    FractionSum sum = {.scale = 1};
    bool usable = fraction_sum_add(&sum, dim, 1);
    for (int round = 0; usable && round < MAX_REWRITES && rewrite_one_division(&sum); round++)
        total = interval_intersect(total, fraction_sum_interval(parts, &sum));
    return total;
}

Interval interval_from_parts(Dim dim, PartInterval part_interval, void *user)
{
    PartSource parts = {part_interval, user};
    if (dim->kind == NODE_SYMBOL)
        return (Interval){0, UNBOUNDED};
    return dim->kind == NODE_SUM ? sum_interval(parts, dim) : fold_operands(parts, dim);
}
