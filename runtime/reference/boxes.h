/* Non-maximum suppression: the best of a detector's boxes, without those that overlap them. */
#ifndef DIMC_RUNTIME_REFERENCE_BOXES_H
#define DIMC_RUNTIME_REFERENCE_BOXES_H

#include "runtime/reference/reference.h"

size_t suppression_scratch_bytes(const ReferenceCall *call);
/* Counts the boxes that are kept. If the call has a result, they also become its first rows. */
bool search_boxes(const DecodedOp *op, ReferenceCall *call, int64_t *count);
bool reference_suppress_boxes(const DecodedOp *op, ReferenceCall *call);

#endif
