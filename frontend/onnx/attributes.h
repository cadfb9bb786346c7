/* Reading the attributes of an ONNX node. One of another type fails, and an absent list is empty. */
#ifndef DIMC_FRONTEND_ONNX_ATTRIBUTES_H
#define DIMC_FRONTEND_ONNX_ATTRIBUTES_H

#include "frontend/onnx/node.h"

bool onnx_has(const OnnxNode *node, const char *name);
int64_t onnx_int(const OnnxNode *node, const char *name, int64_t fallback);
int64_t onnx_required_int(const OnnxNode *node, const char *name);
double onnx_float(const OnnxNode *node, const char *name, double fallback);
const char *onnx_string(const OnnxNode *node, const char *name, const char *fallback);
/* The position of a string in a list that ends with NULL, such as CHOICES(...). The first is the default. */
int onnx_choice(const OnnxNode *node, const char *name, const char *const *choices);
DType onnx_dtype(const OnnxNode *node, const char *name, DType fallback);
Ints onnx_ints(const OnnxNode *node, const char *name);
Floats onnx_floats(const OnnxNode *node, const char *name);
const char *const *onnx_strings(const OnnxNode *node, const char *name, int *count);
Value onnx_tensor(const OnnxNode *node, const char *name);       /* or NULL */
int onnx_axis(const OnnxNode *node, int64_t fallback, int rank); /* the attribute "axis", counted from 0 */

/* The attribute as it is stored, or NULL. */
const AttributeProto *onnx_attribute(const OnnxNode *node, const char *name, AttributeType type);

#endif
