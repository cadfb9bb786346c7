/* The pointwise primitives that ONNX lacks, or whose edge cases it leaves open, in terms of the others. */
#ifndef DIMC_EXPORT_LOWER_POINTWISE_H
#define DIMC_EXPORT_LOWER_POINTWISE_H

#include "ir/build/shorthands.h"

/* Builds the result of the node `old` from its new operands. NULL if the node can be written as it is. */
Value lower_pointwise(const Node *old, const Value *in);

#endif
