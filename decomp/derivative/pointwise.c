#include "decomp/derivative/pointwise.h"

#include <math.h>

/* The axis has `size` elements or, where size is 1, any number. Viewed as [n // max(size, 1), size], its
 * first part is what a broadcast added in either case. */
static Value sum_undecided_axis(Value g, int axis, Dim size)
{
    Dim copies = dim_floordiv(dim_of(g, axis), dim_max(size, dim_like(size, 1)));
    /* The broadcast's constraint implies this, in a way that the prover does not see. */
    guarantee(g->graph, pred_eq(dim_mul(copies, size), dim_of(g, axis)),
              "a broadcast repeats an axis a whole number of times");
    return Sum(ReshapeAxes(g, axis, axis + 1, DIMS(copies, size)), INTS(axis), false);
}

Value sum_to_shape(Value g, Dims shape)
{
    Facts *facts = g->graph->facts;
    int added = rank_of(g) - shape.count, summed_count = 0, undecided_count = 0;
    int64_t summed[MAX_RANK];
    int undecided[MAX_RANK];
    for (int axis = 0; axis < rank_of(g); axis++) {
        Dim size = axis < added ? dim_const(g->graph, 1) : shape.items[axis - added];
        if (facts_equal(facts, size, dim_of(g, axis)))
            continue;
        if (facts_prove(facts, pred_is(size, 1)))
            summed[summed_count++] = axis;
        else
            undecided[undecided_count++] = axis;
    }
    if (summed_count)
        g = Sum(g, (Ints){summed, summed_count}, true);
    for (int i = 0; i < undecided_count; i++)
        g = sum_undecided_axis(g, undecided[i], shape.items[undecided[i] - added]);
    return Reshape(g, shape);
}

Value derive_neg(const Step *s)
{
    return Neg(s->g);
}

Value derive_abs(const Step *s)
{
    Value zero = Like(s->a, 0);
    return Where(Less(s->a, zero), Neg(s->g), OrZero(Less(zero, s->a), s->g));
}

Value derive_exp(const Step *s)
{
    return Mul(s->g, s->y);
}

/* y + 1 would cancel where a is far below 0. */
Value derive_expm1(const Step *s)
{
    return Mul(s->g, Exp(s->a));
}

Value derive_log(const Step *s)
{
    return Div(s->g, s->a);
}

Value derive_log1p(const Step *s)
{
    return Div(s->g, Plus(s->a, 1));
}

Value derive_sqrt(const Step *s)
{
    return Div(s->g, Add(s->y, s->y));
}

Value derive_tanh(const Step *s)
{
    return Mul(s->g, OneMinus(Square(s->y)));
}

Value derive_sigmoid(const Step *s)
{
    return Mul(s->g, Mul(s->y, OneMinus(s->y)));
}

Value derive_erf(const Step *s)
{
    return Mul(s->g, Times(Exp(Neg(Square(s->a))), M_2_SQRTPI));
}

Value derive_sin(const Step *s)
{
    return Mul(s->g, Cos(s->a));
}

Value derive_cos(const Step *s)
{
    return Neg(Mul(s->g, Sin(s->a)));
}

Value derive_cast(const Step *s)
{
    return Cast(s->g, dtype_of(s->a));
}

Value derive_add(const Step *s)
{
    return s->g;
}

/* Summing first leaves fewer elements to negate. */
Value derive_sub(const Step *s)
{
    return s->operand == 0 ? s->g : Neg(sum_to_shape(s->g, shape_of(s->b)));
}

/* A square takes its whole gradient in one term. */
Value derive_mul(const Step *s)
{
    if (s->a == s->b)
        return s->operand == 0 ? Mul(Add(s->g, s->g), s->a) : NULL;
    return Mul(s->g, s->operand == 0 ? s->b : s->a);
}

Value derive_div(const Step *s)
{
    if (s->operand == 0)
        return Div(s->g, s->b);
    return Neg(Div(sum_to_shape(Mul(s->g, s->y), shape_of(s->b)), s->b));
}

/* y = a - q*b for a whole number q. */
Value derive_rem(const Step *s)
{
    return s->operand == 0 ? s->g : Mul(s->g, Round(Div(Sub(s->y, s->a), s->b)));
}

/* b * a^(b - 1) and y * log(a). Both take their limit, 0, where they would be 0 times infinity. */
Value derive_pow(const Step *s)
{
    if (s->operand == 1)
        return Mul(s->g, Mul(s->y, Log(WithoutZeros(s->a))));
    return Mul(s->g, Mul(s->b, Pow(s->a, Sub(WithoutZeros(s->b), Like(s->b, 1)))));
}

/* A tie goes to b, so relu(x) = maximum(x, 0) has the slope 0 at 0. */
Value derive_extremum(const Step *s)
{
    Value a_wins = s->node->op->primitive == PRIM_MAXIMUM ? Less(s->b, s->a) : Less(s->a, s->b);
    return s->operand == 0 ? OrZero(a_wins, s->g) : Where(a_wins, Like(s->g, 0), s->g);
}

Value derive_atan2(const Step *s)
{
    Value a = Widened(s->a), b = Widened(s->b);
    Value slope = Div(s->operand == 0 ? b : Neg(a), Add(Square(a), Square(b)));
    return Mul(s->g, Cast(slope, dtype_of(s->g)));
}

Value derive_where(const Step *s)
{
    return s->operand == 1 ? OrZero(s->a, s->g) : Where(s->a, Like(s->g, 0), s->g);
}
