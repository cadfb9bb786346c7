/* The primitives that move elements to places that follow from sizes alone. */
#ifndef DIMC_RUNTIME_REFERENCE_MOVE_H
#define DIMC_RUNTIME_REFERENCE_MOVE_H

#include "runtime/reference/reference.h"

bool reference_copy(const DecodedOp *op, ReferenceCall *call); /* reshape and bitcast */
bool reference_transpose(const DecodedOp *op, ReferenceCall *call);
bool reference_expand(const DecodedOp *op, ReferenceCall *call);
bool reference_slice(const DecodedOp *op, ReferenceCall *call);
bool reference_concat(const DecodedOp *op, ReferenceCall *call);
bool reference_pad(const DecodedOp *op, ReferenceCall *call);

#endif
