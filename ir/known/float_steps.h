/* A float that a model computes from one size with constants, such as (size + 0.1) / 7.
 *
 * The author means the line (10*size + 1) / 70, but the run rounds 0.1 and each result to a float. Whether
 * the two have the same floor depends on last bits, so it is tried out, size by size. This one always has.
 * With size * 1.3 in place of it, the first to differ is 90. */
#ifndef DIMC_IR_KNOWN_FLOAT_STEPS_H
#define DIMC_IR_KNOWN_FLOAT_STEPS_H

#include "ir/graph.h"

/* Sizes are tried until they or the result reach this, above which f32 has no fractions. */
enum { FLOAT_STEPS_HORIZON = 1 << 23 };

/* (slope * size + offset) / divisor, with divisor >= 1. */
typedef struct Line {
    int64_t slope, offset, divisor;
} Line;

typedef struct FloatStep {
    Primitive primitive; /* PRIM_ADD, PRIM_MUL or PRIM_DIV */
    int64_t top, bottom; /* the constant is the nearest of the type to this fraction */
    DType dtype;         /* F32 or F64 */
} FloatStep;

double float_step_apply(FloatStep step, double x);

typedef enum ToInteger { ROUND_DOWN, ROUND_TO_NEAREST, TO_INTEGER_COUNT } ToInteger;

/* The steps `before`, or the size itself for NULL, and then one more. Equal steps are one pointer, which
 * lasts with the context. NULL if there are too many, or the line's numbers grow too large. */
FloatSteps *float_steps_then(Context *context, FloatSteps *before, FloatStep step);
Line float_steps_line(const FloatSteps *steps);

/* The first size at which the float and the line round to different integers. INT64_MAX if none does within
 * the horizon, and 0 once the graph has used up its searches. */
int64_t float_steps_first_miss(Graph *graph, FloatSteps *steps, ToInteger rounding);

#endif
