/* ONNX's convolutions and poolings. */
#ifndef DIMC_FRONTEND_ONNX_OPS_WINDOWS_H
#define DIMC_FRONTEND_ONNX_OPS_WINDOWS_H

#include "frontend/onnx/mapping.h"

/* Builds `op` with the node's groups, strides, dilations and padding, and with `more`. */
Value onnx_convolved(const OnnxNode *node, const char *op, Values operands, Attrs more);
Value onnx_average_pooled(const OnnxNode *node, Value x);

#endif
