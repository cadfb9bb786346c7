#include "decomp/derivative/reductions.h"

static Ints reduced_axes(const Step *s)
{
    return attr_ints(s->node, "axes");
}

/* y or g, with the reduced axes in place. */
static Value with_kept_axes(const Step *s, Value reduced)
{
    Ints axes = reduced_axes(s);
    Dims shape = shape_of(s->a);
    for (int i = 0; i < axes.count; i++)
        shape = dims_replace(s->graph, shape, (int)axes.items[i], dim_const(s->graph, 1));
    return Reshape(reduced, shape);
}

/* For each element of y, how many of its terms meet the condition. */
static Value count_where(const Step *s, Value condition)
{
    return Sum(Cast(condition, dtype_widened(dtype_of(s->a))), reduced_axes(s), true);
}

Value derive_sum(const Step *s)
{
    return Expand(with_kept_axes(s, s->g), shape_of(s->a));
}

/* The count may be too large for a narrow float. */
Value derive_mean(const Step *s)
{
    Ints axes = reduced_axes(s);
    Dim one = dim_const(s->graph, 1), count = one;
    for (int i = 0; i < axes.count; i++)
        count = dim_mul(count, dim_of(s->a, axes.items[i]));
    Value g = Widened(with_kept_axes(s, s->g));
    return Expand(Cast(Div(g, DimLike(g, dim_max(count, one))), dtype_of(s->a)), shape_of(s->a));
}

/* The product of the other factors: 0 if a zero is among them, and else found without dividing by a zero. */
Value derive_prod(const Step *s)
{
    Value zeros = count_where(s, IsZero(s->a)), factors = WithoutZeros(s->a);
    Value others = Div(Reduce(PRIM_PROD, factors, reduced_axes(s), true), factors);
    Value no_other_zero = Equal(zeros, Cast(IsZero(s->a), dtype_of(zeros)));
    return OrZero(no_other_zero, Mul(with_kept_axes(s, s->g), others));
}

/* Ties share the gradient equally. */
Value derive_reduce_extremum(const Step *s)
{
    Value wins = Equal(s->a, with_kept_axes(s, s->y));
    Value share = Div(Widened(with_kept_axes(s, s->g)), count_where(s, wins));
    return OrZero(wins, Cast(share, dtype_of(s->a)));
}

static Value sum_from_end(const Step *s, Value x)
{
    int axis = (int)attr_int(s->node, "axis");
    return Reshape(Flip(CumSum(Flip(x, axis), axis), axis), shape_of(x));
}

Value derive_cumsum(const Step *s)
{
    return sum_from_end(s, s->g);
}

/* The sum of g[j] * y[j] / a[i] over j >= i. At the first zero, the products are taken again without it. */
Value derive_cumprod(const Step *s)
{
    int axis = (int)attr_int(s->node, "axis");
    Value zeros_so_far = CumSum(Cast(IsZero(s->a), I64), axis);
    Value first_zero = And(IsZero(s->a), Equal(zeros_so_far, Like(zeros_so_far, 1)));
    Value skipping =
        Op("cumprod", VALUES(Where(first_zero, Like(s->a, 1), s->a)), ATTRS(A_INT("axis", axis)));
    return Where(first_zero, sum_from_end(s, Mul(s->g, skipping)),
                 Div(sum_from_end(s, Mul(s->g, s->y)), WithoutZeros(s->a)));
}
