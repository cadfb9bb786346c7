/* Builds the nodes of a body or a function, once for each use. */
#ifndef DIMC_FRONTEND_ONNX_BODIES_H
#define DIMC_FRONTEND_ONNX_BODIES_H

#include "frontend/onnx/node.h"

/* A body is a graph attribute, which must take that many inputs and give at least that many
 * outputs. */
const GraphProto *onnx_body(const OnnxNode *node, const char *name, int input_count, int output_count);
void onnx_run_body(const OnnxNode *node, const GraphProto *body, const Item *inputs, int input_count,
                   Item *outputs);
void onnx_inline_function(OnnxNode *call, const FunctionProto *function);

/* The node as it is seen in `graph`, which is its own or an open body in that. It has outputs of its own. */
OnnxNode onnx_node_in(const OnnxNode *node, Graph *graph);

/* Returns false if building a body fails in a way that binds only the runs that reach it. */
bool onnx_try_body(const OnnxNode *node, void (*action)(void *argument), void *argument);

#endif
