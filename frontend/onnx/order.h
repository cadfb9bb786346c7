/* Sorts nodes. The specification wants them sorted already, but some tools that edit models append theirs,
 * and other runtimes accept that. */
#ifndef DIMC_FRONTEND_ONNX_ORDER_H
#define DIMC_FRONTEND_ONNX_ORDER_H

#include "frontend/onnx/schema/proto.h"

/* The nodes, each after those whose outputs it uses. Sorted nodes keep their order. */
const NodeProto **onnx_sorted_nodes(Arena *arena, NodeProto *const *nodes, size_t count);

#endif
