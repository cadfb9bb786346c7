/* The meaning of each pointwise primitive on one element. Floats are computed as doubles, and integers as
 * unsigned 64-bit words, which wrap. Storing the result then rounds or wraps it to its own type. */
#ifndef DIMC_RUNTIME_REFERENCE_ELEMENT_H
#define DIMC_RUNTIME_REFERENCE_ELEMENT_H

#include "base/dtype.h"
#include "ir/primitive.h"

Scalar element_unary(Primitive primitive, DType dtype, Scalar x);
Scalar element_binary(Primitive primitive, DType dtype, Scalar a, Scalar b);
Scalar element_identity(Primitive primitive, DType dtype); /* of add, mul, maximum or minimum */
bool element_is_true(DType dtype, Scalar x);

#endif
