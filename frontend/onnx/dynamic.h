/* `--dynamic` for ONNX: thaws the inputs of a node before its mapping sees them. See frontend/dynamic/. */
#ifndef DIMC_FRONTEND_ONNX_DYNAMIC_H
#define DIMC_FRONTEND_ONNX_DYNAMIC_H

#include "frontend/onnx/node.h"

/* Runs `map` on the node with its inputs thawed, and gives its result. */
bool onnx_thaw_node(OnnxNode *node, bool (*map)(OnnxNode *node));

#endif
