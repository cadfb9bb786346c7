#include "frontend/common/ranges.h"

#include "frontend/common/conditions.h"
#include "frontend/common/lists.h"

static void require_step(Value step, const char *reason)
{
    Dim stride = dtype_is_integer(dtype_of(step)) ? list_known_element(step, 0) : NULL;
    require(step->graph, stride ? pred_not(pred_is(stride, 0)) : pred_all(Not(IsZero(step))), reason);
}

/* max(ceil(distance / step), 0) on integer scalars, for a step of either sign. */
static Value step_count(Value distance, Value step)
{
    Value zero = Like(step, 0), one = Like(step, 1), stride = Abs(step);
    Value ahead = Where(Less(step, zero), Neg(distance), distance);
    return Where(Less(zero, ahead), Add(Div(Sub(ahead, one), stride), one), zero);
}

Value Progression(Value start, Value step, Dim count)
{
    Value steps = Cast(Iota(start->graph, count), dtype_of(start));
    int64_t constant;
    if (!is_constant_int(step, &constant) || constant != 1)
        steps = Mul(steps, step);
    return is_constant_int(start, &constant) && constant == 0 ? steps : Add(steps, start);
}

static Dim integer_range_count(Value start, Value limit, Value step)
{
    Graph *graph = start->graph;
    Dim first = list_known_element(start, 0), last = list_known_element(limit, 0),
        stride = list_known_element(step, 0);
    if (!first || !last || !stride)
        return SizeFrom(step_count(Sub(Cast(limit, I64), Cast(start, I64)), Cast(step, I64)));
    return facts_simplify(graph->facts,
                          dim_max(dim_ceildiv(dim_sub(last, first), stride), dim_const(graph, 0)));
}

static Dim float_range_count(Value start, Value limit, Value step, DType quotient)
{
    Value count = Cast(Ceil(Div(Cast(Sub(limit, start), quotient), Cast(step, quotient))), I64);
    return SizeFrom(AtLeast(count, 0));
}

Value Arange(Value start, Value limit, Value step, DType quotient)
{
    DType dtype = dtype_of(start);
    require_step(step, "the step of a range cannot be 0");
    if (!dtype_is_float(dtype))
        return Progression(start, step, integer_range_count(start, limit, step));
    start = Widened(start);
    step = Widened(step);
    return Cast(Progression(start, step, float_range_count(start, Widened(limit), step, quotient)), dtype);
}

Value FromFront(Value position, Value length)
{
    return Where(IsNegative(position), Add(position, length), position);
}

/* Clamps to the range from 0 to size, or for a negative step from -1 to size - 1. */
static Value clamped_bound(Value bound, Value size, Value step)
{
    Value shift = Cast(IsNegative(step), I64);
    Value position = FromFront(bound, size);
    return Maximum(Minimum(position, Sub(size, shift)), Neg(shift));
}

/* A gather of a data-dependent length. The `min` tells the prover that it is no longer than its axis. */
Value SliceInRun(Value x, int axis, Value start, Value end, Value step)
{
    Graph *graph = x->graph;
    require_step(step, "the step of a slice cannot be 0");
    Value size = DimScalar(graph, dim_of(x, axis)), first = clamped_bound(start, size, step);
    Dim length = SizeFrom(step_count(Sub(clamped_bound(end, size, step), first), step));
    return Gather(x, Progression(first, step, dim_min(length, dim_of(x, axis))), axis);
}
