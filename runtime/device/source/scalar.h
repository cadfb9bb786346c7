/* Element types and primitives as expressions of device source. Each operand is a name, or is in parentheses.
 */
#ifndef DIMC_RUNTIME_DEVICE_SOURCE_SCALAR_H
#define DIMC_RUNTIME_DEVICE_SOURCE_SCALAR_H

#include "runtime/kernel/kernel.h"

const char *bits_type(DType dtype);  /* in memory: the unsigned integer of its size */
const char *value_type(DType dtype); /* in a register: f16 and bf16 are floats, and a bool is 0 or 1 */
const char *total_type(DType dtype, Primitive combine); /* what a reduction accumulates in */
DType bits_dtype(DType dtype);

const char *value_of_bits(Arena *arena, DType dtype, const char *bits);
const char *bits_of_value(Arena *arena, DType dtype, const char *value); /* which also rounds, or wraps */
const char *literal_of(Arena *arena, DType dtype, Scalar value);

/* Add, mul, maximum or minimum: what the reduction or the scan combines with. */
Primitive combination_of(Primitive reduction);
const char *combiner_of(Primitive combine); /* the name of a macro of two operands */
const char *identity_of(Arena *arena, Primitive combine, DType dtype);

bool has_pointwise_source(Primitive primitive);

typedef struct PointwiseSource {
    Primitive primitive;
    DType from, to; /* of the last operand, and of the result */
    const char *operands[MAX_OPERANDS];
    const Scalar *exponent; /* of a power, where it is a constant */
    bool has_f64;
} PointwiseSource;

/* It has the value type of `to`, but a narrow float is not rounded yet. */
const char *pointwise_source(Arena *arena, const PointwiseSource *op);

#endif
