/* ONNX's norms and softmaxes, and what ONNX Runtime's fused norms share with them. */
#ifndef DIMC_FRONTEND_ONNX_OPS_NORMS_H
#define DIMC_FRONTEND_ONNX_OPS_NORMS_H

#include "frontend/onnx/node.h"

Attr onnx_epsilon(const OnnxNode *node);
/* A scale or a bias, which ONNX lets have any float type, in one that dimc's norm of x takes. NULL stays
 * NULL. */
Value onnx_norm_parameter(Value x, Value parameter);

#endif
