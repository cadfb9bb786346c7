/* The ranks of inputs that declare no shape, where the nodes that read them allow only one. */
#ifndef DIMC_FRONTEND_ONNX_INPUT_RANKS_H
#define DIMC_FRONTEND_ONNX_INPUT_RANKS_H

#include "base/map.h"
#include "frontend/onnx/schema/proto.h"

/* From the name of a value to its rank, as an `int`. It has no entry where that is open. */
Map onnx_implied_ranks(Arena *arena, const GraphProto *graph);

#endif
