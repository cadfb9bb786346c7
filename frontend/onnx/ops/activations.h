/* ONNX's pointwise ops that are composites in dimc. */
#ifndef DIMC_FRONTEND_ONNX_OPS_ACTIVATIONS_H
#define DIMC_FRONTEND_ONNX_OPS_ACTIVATIONS_H

#include "frontend/onnx/mapping.h"

/* Applies the node's attribute "activation", which ONNX Runtime's fused ops have. */
Value onnx_activated(const OnnxNode *node, Value x, Floats parameters);

#endif
