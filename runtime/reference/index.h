/* The primitives that move elements to places that depend on data. They check every index, even where the
 * result is empty. */
#ifndef DIMC_RUNTIME_REFERENCE_INDEX_H
#define DIMC_RUNTIME_REFERENCE_INDEX_H

#include "runtime/reference/reference.h"

bool reference_gather(const DecodedOp *op, ReferenceCall *call);
bool reference_gather_nd(const DecodedOp *op, ReferenceCall *call);
bool reference_scatter_nd(const DecodedOp *op, ReferenceCall *call);
bool reference_nonzero(const DecodedOp *op, ReferenceCall *call);

int64_t count_nonzero(const Tensor *x);

#endif
