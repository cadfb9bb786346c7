/* The attributes that ONNX's convolutions and poolings share. */
#ifndef DIMC_FRONTEND_ONNX_WINDOW_H
#define DIMC_FRONTEND_ONNX_WINDOW_H

#include "frontend/onnx/mapping.h"

/* Builds `op` with the node's strides, dilations and padding, and with the attributes `more`. */
Value onnx_windowed(const OnnxNode *node, const char *op, Values operands, Attrs more);

#endif
