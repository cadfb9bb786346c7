/* Interval arithmetic, with one refinement: a division by a constant is also read as a fraction less a
 * remainder. That shows how it moves with its numerator, so that x - 4*(x // 4) lies in [0, 3]. */
#include "symshape/expr/interval.h"

#include "symshape/expr/node.h"

typedef struct Parts {
    PartRange range;
    void *user;
} Parts;

static Range part(Parts parts, Dim dim)
{
    return parts.range ? parts.range(parts.user, dim) : dim->range;
}

static Range clamped(Wide low, Wide high)
{
    return (Range){MAX(-UNBOUNDED, MIN(low, UNBOUNDED - 1)), MIN(UNBOUNDED, MAX(high, 1 - UNBOUNDED))};
}

static bool is_unbounded(Wide end)
{
    return end <= -UNBOUNDED || end >= UNBOUNDED;
}

static Range exactly(Wide value)
{
    return clamped(value, value);
}

Range range_of_num(Num value)
{
    Wide wide;
    return exactly(num_to_wide(value, &wide) ? wide : num_sign(value) * UNBOUNDED);
}

Range range_add(Range a, Range b)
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

Range range_mul(Range a, Range b)
{
    if (a.low >= 0 && b.low >= 0)
        return clamped(multiply_ends(a.low, b.low), multiply_ends(a.high, b.high));
    Wide ends[] = {multiply_ends(a.low, b.low), multiply_ends(a.low, b.high), multiply_ends(a.high, b.low),
                   multiply_ends(a.high, b.high)};
    return clamped(MIN(MIN(ends[0], ends[1]), MIN(ends[2], ends[3])),
                   MAX(MAX(ends[0], ends[1]), MAX(ends[2], ends[3])));
}

static Range hull(Range a, Range b)
{
    return (Range){MIN(a.low, b.low), MAX(a.high, b.high)};
}

static Range divide_by_positive(Range a, Range b)
{
    return (Range){is_unbounded(a.low) ? a.low : wide_floordiv(a.low, a.low < 0 ? b.low : b.high),
                   is_unbounded(a.high) ? a.high : wide_floordiv(a.high, a.high < 0 ? b.high : b.low)};
}

Range range_floordiv(Range a, Range b)
{
    Range result = range_holds(b, 0) ? exactly(0) : (Range){UNBOUNDED, -UNBOUNDED};
    if (b.high > 0)
        result = hull(result, divide_by_positive(a, (Range){MAX(b.low, 1), b.high}));
    if (b.low < 0)
        result = hull(result, divide_by_positive(range_neg(a), (Range){MAX(-b.high, 1), -b.low}));
    return result;
}

static Range operand_fold(Parts parts, Dim dim)
{
    Range result = part(parts, dim->operands.items[0]);
    for (int i = 1; i < dim->operands.count; i++) {
        Range next = part(parts, dim->operands.items[i]);
        switch (dim->kind) {
        case NODE_PRODUCT: result = range_mul(result, next); break;
        case NODE_DIV: result = range_floordiv(result, next); break;
        case NODE_MIN: result = (Range){MIN(result.low, next.low), MIN(result.high, next.high)}; break;
        case NODE_MAX: result = (Range){MAX(result.low, next.low), MAX(result.high, next.high)}; break;
        case NODE_BROADCAST: result = range_holds(result, 1) ? hull(result, next) : result; break;
        default: return ANY_VALUE;
        }
    }
    return result;
}

/* scale * dim lies in rest + the sum of coefficients[i] * monomials[i]. */
enum { RELAXED_TERMS = 16, RELAXED_STEPS = 6, RELAXED_BITS = 31 };
typedef struct Relaxed {
    Dim monomials[RELAXED_TERMS];
    Wide coefficients[RELAXED_TERMS];
    int count;
    Wide scale;
    Range rest;
} Relaxed;

static bool is_modest(Wide value)
{
    return value > -((Wide)1 << RELAXED_BITS) && value < (Wide)1 << RELAXED_BITS;
}

static bool relaxed_add(Relaxed *sum, Dim dim, Wide factor)
{
    for (int i = 0; i < dim->term_count; i++) {
        Term term = dim->terms[i];
        int at = dims_find((Dims){sum->monomials, sum->count}, term.monomial);
        if (term.coefficient.big || (at < 0 && sum->count == RELAXED_TERMS))
            return false;
        if (at < 0) {
            at = sum->count++;
            sum->monomials[at] = term.monomial;
            sum->coefficients[at] = 0;
        }
        sum->coefficients[at] += factor * term.coefficient.small;
    }
    sum->rest = range_add(sum->rest, range_mul(exactly(factor), range_of_num(dim->constant)));
    return true;
}

/* Replaces the deepest k * (a // c) by k * (a - r) / c, with r in [0, c - 1]. */
static bool relax_once(Relaxed *sum)
{
    int at = -1;
    for (int i = 0; i < sum->count; i++) {
        if (!is_modest(sum->coefficients[i]))
            return false;
        if (sum->coefficients[i] && is_constant_division(sum->monomials[i]) &&
            (at < 0 || sum->monomials[i]->depth > sum->monomials[at]->depth))
            at = i;
    }
    if (at < 0 || !is_modest(sum->scale))
        return false;
    Dims operands = sum->monomials[at]->operands;
    Wide divisor = operands.items[1]->range.low;
    if (!is_modest(divisor))
        return false;
    Wide common = wide_gcd(sum->coefficients[at], divisor);
    Wide factor = sum->coefficients[at] / common;
    Wide growth = divisor / common;
    sum->coefficients[at] = 0;
    for (int i = 0; i < sum->count; i++)
        sum->coefficients[i] *= growth;
    sum->scale *= growth;
    sum->rest = range_add(range_mul(sum->rest, exactly(growth)),
                          range_mul(exactly(-factor), (Range){0, divisor - 1}));
    return relaxed_add(sum, operands.items[0], factor);
}

static Range relaxed_range(Parts parts, const Relaxed *sum)
{
    Range total = sum->rest;
    for (int i = 0; i < sum->count; i++)
        if (sum->coefficients[i])
            total =
                range_add(total, range_mul(exactly(sum->coefficients[i]), part(parts, sum->monomials[i])));
    Range scale = exactly(sum->scale);
    return (Range){-divide_by_positive(range_neg(total), scale).high, divide_by_positive(total, scale).high};
}

static Range sum_range(Parts parts, Dim dim)
{
    Range total = range_of_num(dim->constant);
    for (int i = 0; i < dim->term_count; i++) {
        Term term = dim->terms[i];
        total = range_add(total, range_mul(range_of_num(term.coefficient), part(parts, term.monomial)));
    }
    if (dim->depth == 0 || dim->term_count < 2)
        return total;
    Relaxed sum = {.scale = 1};
    bool usable = relaxed_add(&sum, dim, 1);
    for (int step = 0; usable && step < RELAXED_STEPS && relax_once(&sum); step++)
        total = range_meet(total, relaxed_range(parts, &sum));
    return total;
}

Range range_from_parts(Dim dim, PartRange part_range, void *user)
{
    Parts parts = {part_range, user};
    if (dim->kind == NODE_SYMBOL)
        return (Range){0, UNBOUNDED};
    return dim->kind == NODE_SUM ? sum_range(parts, dim) : operand_fold(parts, dim);
}
