/* Carrying on in each branch. Where the branches of an If differ in rank, but what the graph makes of them
 * does not, the rest of the graph moves into both:
 *
 *     z = If(c, Squeeze(x), x)       becomes       y = If(c, rest, rest)
 *     y = ReduceSum(z)                             where rest is the two nodes on the left
 *
 * In each copy of the rest, the facts decide c, and the first If is folded. */
#ifndef DIMC_FRONTEND_ONNX_CONTINUATION_H
#define DIMC_FRONTEND_ONNX_CONTINUATION_H

#include "frontend/onnx/schema/proto.h"

/* The If that stands for `nodes`, which are the last of `graph` and start with an If. */
const NodeProto *onnx_if_with_rest(Arena *arena, const GraphProto *graph, const NodeProto *const *nodes,
                                   size_t count);

#endif
