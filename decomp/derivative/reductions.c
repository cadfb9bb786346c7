#include "decomp/derivative/reductions.h"

static Ints reduced_axes(const Backward *back)
{
    return attr_ints(back->node, "axes");
}

/* y or g with size 1 on each reduced axis, so that it broadcasts against a. */
static Value with_kept_axes(const Backward *back, Value reduced)
{
    Ints axes = reduced_axes(back);
    Dims shape = shape_of(back->a);
    for (int i = 0; i < axes.count; i++)
        shape = dims_replace(back->graph, shape, (int)axes.items[i], dim_const(back->graph, 1));
    return Reshape(reduced, shape);
}

/* For each element of y, how many of the elements reduced into it meet the condition. */
static Value count_where(const Backward *back, Value condition)
{
    return Sum(Cast(condition, dtype_widened(dtype_of(back->a))), reduced_axes(back), true);
}

Value derive_sum(const Backward *back)
{
    return Expand(with_kept_axes(back, back->g), shape_of(back->a));
}

/* The count may be too large for a narrow float. */
Value derive_mean(const Backward *back)
{
    Ints axes = reduced_axes(back);
    Dim one = dim_const(back->graph, 1), count = one;
    for (int i = 0; i < axes.count; i++)
        count = dim_mul(count, dim_of(back->a, axes.items[i]));
    Value g = Widened(with_kept_axes(back, back->g));
    return Expand(Cast(Div(g, DimLike(g, dim_max(count, one))), dtype_of(back->a)), shape_of(back->a));
}

/* The product of the other factors: 0 if a zero is among them, and else found without dividing by a zero. */
Value derive_prod(const Backward *back)
{
    Value zeros = count_where(back, IsZero(back->a)), factors = WithoutZeros(back->a);
    Value others = Div(Reduce(PRIM_PROD, factors, reduced_axes(back), true), factors);
    Value no_other_zero = Equal(zeros, Cast(IsZero(back->a), dtype_of(zeros)));
    return OrZero(no_other_zero, Mul(with_kept_axes(back, back->g), others));
}

/* Ties share the gradient equally. */
Value derive_reduce_extremum(const Backward *back)
{
    Value wins = Equal(back->a, with_kept_axes(back, back->y));
    Value share = Div(Widened(with_kept_axes(back, back->g)), count_where(back, wins));
    return OrZero(wins, Cast(share, dtype_of(back->a)));
}

static Value sum_from_end(const Backward *back, Value x)
{
    int axis = (int)attr_int(back->node, "axis");
    return Reshape(Flip(CumSum(Flip(x, axis), axis), axis), shape_of(x));
}

Value derive_cumsum(const Backward *back)
{
    return sum_from_end(back, back->g);
}

/* The sum of g[j] * y[j] / a[i] over j >= i. At the first zero, the products are taken again without it. */
Value derive_cumprod(const Backward *back)
{
    int axis = (int)attr_int(back->node, "axis");
    Value zeros_so_far = CumSum(Cast(IsZero(back->a), I64), axis);
    Value first_zero = And(IsZero(back->a), Equal(zeros_so_far, Like(zeros_so_far, 1)));
    Value skipping =
        Op("cumprod", VALUES(Where(first_zero, Like(back->a, 1), back->a)), ATTRS(A_INT("axis", axis)));
    return Where(first_zero, sum_from_end(back, Mul(back->g, skipping)),
                 Div(sum_from_end(back, Mul(back->g, back->y)), WithoutZeros(back->a)));
}
