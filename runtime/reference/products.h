/* Matrix products, convolutions and window reductions, one element of the result at a time. */
#ifndef DIMC_RUNTIME_REFERENCE_PRODUCTS_H
#define DIMC_RUNTIME_REFERENCE_PRODUCTS_H

#include "runtime/reference/reference.h"

bool reference_matmul(const DecodedOp *op, ReferenceCall *call);
bool reference_slide(const DecodedOp *op, ReferenceCall *call); /* conv, window_max and window_sum */

#endif
