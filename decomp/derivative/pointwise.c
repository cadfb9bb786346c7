#include "decomp/derivative/pointwise.h"

#include <math.h>

/* Undoes a broadcast from `size` to n, where only the run decides whether size is n or 1. The axis is viewed
 * as [n // max(size, 1), size], which is [1, n] or [n, 1], and the first of the two is summed. */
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

Value derive_neg(const Backward *back)
{
    return Neg(back->g);
}

Value derive_abs(const Backward *back)
{
    Value zero = Like(back->a, 0);
    return Where(Less(back->a, zero), Neg(back->g), OrZero(Less(zero, back->a), back->g));
}

Value derive_exp(const Backward *back)
{
    return Mul(back->g, back->y);
}

/* y + 1 would cancel where a is far below 0. */
Value derive_expm1(const Backward *back)
{
    return Mul(back->g, Exp(back->a));
}

Value derive_log(const Backward *back)
{
    return Div(back->g, back->a);
}

Value derive_log1p(const Backward *back)
{
    return Div(back->g, Plus(back->a, 1));
}

Value derive_sqrt(const Backward *back)
{
    return Div(back->g, Add(back->y, back->y));
}

Value derive_tanh(const Backward *back)
{
    return Mul(back->g, OneMinus(Square(back->y)));
}

Value derive_sigmoid(const Backward *back)
{
    return Mul(back->g, Mul(back->y, OneMinus(back->y)));
}

Value derive_erf(const Backward *back)
{
    return Mul(back->g, Times(Exp(Neg(Square(back->a))), M_2_SQRTPI));
}

Value derive_sin(const Backward *back)
{
    return Mul(back->g, Cos(back->a));
}

Value derive_cos(const Backward *back)
{
    return Neg(Mul(back->g, Sin(back->a)));
}

Value derive_cast(const Backward *back)
{
    return Cast(back->g, dtype_of(back->a));
}

Value derive_add(const Backward *back)
{
    return back->g;
}

/* Summing first leaves fewer elements to negate. */
Value derive_sub(const Backward *back)
{
    return back->operand == 0 ? back->g : Neg(sum_to_shape(back->g, shape_of(back->b)));
}

/* A square takes its whole gradient at once, as 2 g a. */
Value derive_mul(const Backward *back)
{
    if (back->a == back->b)
        return back->operand == 0 ? Mul(Add(back->g, back->g), back->a) : NULL;
    return Mul(back->g, back->operand == 0 ? back->b : back->a);
}

Value derive_div(const Backward *back)
{
    if (back->operand == 0)
        return Div(back->g, back->b);
    return Neg(Div(sum_to_shape(Mul(back->g, back->y), shape_of(back->b)), back->b));
}

/* y = a - q*b for a whole number q. */
Value derive_rem(const Backward *back)
{
    return back->operand == 0 ? back->g : Mul(back->g, Round(Div(Sub(back->y, back->a), back->b)));
}

/* b * a^(b - 1) and y * log(a). Both take their limit, 0, where they would be 0 times infinity. */
Value derive_pow(const Backward *back)
{
    if (back->operand == 1)
        return Mul(back->g, Mul(back->y, Log(WithoutZeros(back->a))));
    return Mul(back->g, Mul(back->b, Pow(back->a, Sub(WithoutZeros(back->b), Like(back->b, 1)))));
}

/* A tie goes to b, so relu(x) = maximum(x, 0) has the slope 0 at 0. */
Value derive_extremum(const Backward *back)
{
    Value a_wins =
        back->node->op->primitive == PRIM_MAXIMUM ? Less(back->b, back->a) : Less(back->a, back->b);
    return back->operand == 0 ? OrZero(a_wins, back->g) : Where(a_wins, Like(back->g, 0), back->g);
}

Value derive_atan2(const Backward *back)
{
    Value a = Widened(back->a), b = Widened(back->b);
    Value slope = Div(back->operand == 0 ? b : Neg(a), Add(Square(a), Square(b)));
    return Mul(back->g, Cast(slope, dtype_of(back->g)));
}

Value derive_where(const Backward *back)
{
    return back->operand == 1 ? OrZero(back->a, back->g) : Where(back->a, Like(back->g, 0), back->g);
}
