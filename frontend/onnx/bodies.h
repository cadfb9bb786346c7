/* Builds the nodes of a body or a function, once for each use. */
#ifndef DIMC_FRONTEND_ONNX_BODIES_H
#define DIMC_FRONTEND_ONNX_BODIES_H

#include "frontend/onnx/node.h"

/* A body is a graph attribute, which must take that many inputs and give at least that many
 * outputs. */
const GraphProto *onnx_body(const OnnxNode *node, const char *name, int input_count, int output_count);
/* Builds it once. `iteration` tells its uses apart, or is negative if there is only one. */
void onnx_run_body(const OnnxNode *node, const GraphProto *body, int64_t iteration, const Item *inputs,
                   Item *outputs);
void onnx_inline_function(OnnxNode *call, const FunctionProto *function);

#endif
