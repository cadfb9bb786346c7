/* Conversions to and from quantised integers, and products of 8-bit integers. */
#ifndef DIMC_FRONTEND_ONNX_OPS_QUANTIZATION_H
#define DIMC_FRONTEND_ONNX_OPS_QUANTIZATION_H

#include "frontend/onnx/mapping.h"

/* (a - a_zero_point) (b - b_zero_point) * (a_scale * b_scale) + bias, on the operands of `integer_matmul`. */
Value onnx_float_product(Values operands, Value a_scale, Value b_scale, Value bias);

#endif
