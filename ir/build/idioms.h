/* Short formulas over the primitives, which rules, importers and the exporter share. */
#ifndef DIMC_IR_BUILD_IDIOMS_H
#define DIMC_IR_BUILD_IDIOMS_H

#include "ir/build/shorthands.h"

static inline Value Plus(Value x, double number)
{
    return Add(x, Like(x, number));
}

static inline Value Times(Value x, double number)
{
    return Mul(x, Like(x, number));
}

static inline Value Over(Value x, double number)
{
    return Div(x, Like(x, number));
}

static inline Value OneMinus(Value x)
{
    return Sub(Like(x, 1), x);
}

static inline Value Square(Value x)
{
    return Mul(x, x);
}

static inline Value AtLeast(Value x, double number)
{
    return Maximum(x, Like(x, number));
}

static inline Value AtMost(Value x, double number)
{
    return Minimum(x, Like(x, number));
}

static inline Value IsNegative(Value x)
{
    return Less(x, Like(x, 0));
}

static inline Value IsZero(Value x)
{
    return Equal(x, Like(x, 0));
}

static inline Value IsNan(Value x)
{
    return Not(Equal(x, x));
}

static inline Value OrZero(Value condition, Value x)
{
    return Where(condition, x, Like(x, 0));
}

/* x with 1 in place of each 0. */
static inline Value WithoutZeros(Value x)
{
    return Where(IsZero(x), Like(x, 1), x);
}

/* A narrow float as f32, and an integer or a bool as f64. */
static inline Value AsFloat(Value x)
{
    return dtype_is_float(dtype_of(x)) ? Widened(x) : Cast(x, F64);
}

/* The sum so far, which is NULL before the first addend. */
static inline Value Accumulate(Value sum, Value addend)
{
    return sum ? Add(sum, addend) : addend;
}

/* The conditions so far, which are NULL before the first. */
static inline Value AndAlso(Value so_far, Value condition)
{
    return so_far ? And(so_far, condition) : condition;
}

/* The nearest of the positions 0 to size - 1. */
static inline Value ClampToAxis(Value position, Dim size)
{
    return Minimum(AtLeast(position, 0), DimLike(position, dim_add_int(size, -1)));
}

static inline Value WithinAxis(Value position, Dim size)
{
    return And(LessEqual(Like(position, 0), position),
               LessEqual(position, DimLike(position, dim_add_int(size, -1))));
}

Value Lowest(Graph *graph, DType dtype); /* -inf for a float */
Value IotaAs(Graph *graph, DType dtype, Dim size);
Value Positions(Value x, int axis);                  /* 0, 1, ... along that axis, to broadcast against x */
Value Numbered(Graph *graph, Dims shape);            /* each element's row-major position */
Value Pick(Value x, int axis, int64_t position);     /* without that axis */
Value PickAt(Value x, int axis, Dim position);       /* the same in a loop along that axis */
Value Take(Value x, int axis, Dim start, Dim count); /* requires that they all exist */
Value Flattened(Value x);
Value PadAxis(Value x, Value fill, int axis, Dim low, Dim high);
Value Resized(Value x, int axis, Dim size);                /* cut at its end, or padded there with zeros */
Value ReshapeAxes(Value x, int begin, int end, Dims dims); /* puts dims in place of those axes */
Value SplitAxis(Value x, int axis, Dim outer); /* into [outer, the rest]; requires that it divides */
Value MergeAxes(Value x, int begin, int end);
Value Root(Value x, double degree); /* with the slope 0 at 0, so that a norm of zeros has a gradient */
Value Saturated(Value x, DType to); /* a float as an integer, also on a runtime whose casts wrap */
Value FloorMod(Value a, Value b);
Value GatherElements(Value x, Value index, int axis);

Dims dims_filled(Graph *graph, int count, int64_t value);
Dim exact_quotient(Graph *graph, Dim size, Dim divisor, const char *reason); /* requires that it divides */
/* The padding in all that gives ceil(size / stride) windows, each `span` long. It may be negative. */
Dim same_padding(Dim size, Dim span, Dim stride);

#endif
