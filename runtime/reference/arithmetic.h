/* Pointwise primitives, reductions, and the primitives that work along one axis. */
#ifndef DIMC_RUNTIME_REFERENCE_ARITHMETIC_H
#define DIMC_RUNTIME_REFERENCE_ARITHMETIC_H

#include "runtime/reference/odometer.h"
#include "runtime/reference/reference.h"

bool reference_iota(const DecodedOp *op, ReferenceCall *call);
bool reference_random_key(const DecodedOp *op, ReferenceCall *call);
bool reference_cast(const DecodedOp *op, ReferenceCall *call);
bool reference_pointwise(const DecodedOp *op, ReferenceCall *call);
bool reference_reduce(const DecodedOp *op, ReferenceCall *call);
bool reference_argmax(const DecodedOp *op, ReferenceCall *call);
bool reference_argsort(const DecodedOp *op, ReferenceCall *call);
bool reference_scan(const DecodedOp *op, ReferenceCall *call); /* cumsum and cumprod */

/* The scratch memory of an argsort holds two for each element along its axis. */
typedef struct SortItem {
    Scalar key, index;
} SortItem;

/* Folds a binary primitive over the elements of x at start + box->offsets[0], all through the box. */
Scalar combine_box(Primitive combine, const Tensor *x, int64_t start, Odometer *box);

#endif
