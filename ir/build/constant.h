/* The builders of constants. */
#ifndef DIMC_IR_BUILD_CONSTANT_H
#define DIMC_IR_BUILD_CONSTANT_H

#include "ir/graph.h"

Value Constant(Graph *graph, const Tensor *tensor);               /* copies the data */
Value ConstantIn(Graph *graph, const Tensor *tensor, Blob *blob); /* shares the data, which lies in `blob` */
Value ConstantFilled(Graph *graph, Type type, Scalar value);
Value ConstantDims(Graph *graph, Type type, const Dim *elements); /* an integer type with a constant shape */
Value ConstantMissing(Graph *graph, Type type, const char *why);  /* a weight that was not loaded */

/* A constant in `graph` with the type and the elements of x, which may lie in another graph. NULL unless x is
 * filled, or is small and all its elements are known as bytes or as dims of an integer type. */
Value ConstantFromKnown(Graph *graph, Value x);

#endif
