/* Operations that ONNX and Paddle both have and dimc has no single op for. */
#ifndef DIMC_FRONTEND_IMPORT_IDIOMS_H
#define DIMC_FRONTEND_IMPORT_IDIOMS_H

#include "ir/build/shorthands.h"

/* reshape.c. In the integer tensor `list`, -1 is the size that is left. With `zero_copies`, a 0 stands for
 * x's size at that place, if x has one. */
Value ReshapeTo(Value x, Value list, bool zero_copies);

/* ranges.c. The bounds are scalars, and may be known only in the run. */
Value Progression(Value start, Value step, Dim count); /* start, start + step, ... */
/* The progression that stops before `limit`. Floats divide the distance by the step in `quotient`. */
Value Range(Value start, Value limit, Value step, DType quotient);
Value SliceInRun(Value x, int axis, Value start, Value end, Value step); /* as NumPy, on i64 bounds */

/* pieces.c */
Value Stack(Values parts, int64_t axis);                          /* along a new axis */
Value *SplitInto(Value x, int axis, Dims sizes);                  /* which must add up to the axis */
Value RepeatAxis(Value x, int axis, Dim times, bool interleaved); /* a b a b, or interleaved a a b b */

static inline Value InverseDeviation(Value variance, double epsilon)
{
    return Pow(Add(variance, Like(variance, epsilon)), Like(variance, -0.5));
}

#endif
