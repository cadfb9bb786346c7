/* Reading the inputs of an ONNX node, and setting its outputs. */
#ifndef DIMC_FRONTEND_ONNX_OPERANDS_H
#define DIMC_FRONTEND_ONNX_OPERANDS_H

#include "frontend/onnx/node.h"

Value onnx_input(const OnnxNode *node, int index);    /* fails if it is absent */
Value onnx_optional(const OnnxNode *node, int index); /* or NULL */
Values onnx_inputs(const OnnxNode *node);             /* all of them; any but the first may be NULL */
Values onnx_required_inputs(const OnnxNode *node);    /* fails if one is absent */
bool onnx_wants(const OnnxNode *node, int output);
void onnx_set_output(OnnxNode *node, int index, Value value); /* ignores one that is not wanted */
void onnx_set_outputs(OnnxNode *node, Values values);

/* The same for sequences and optionals. */
Item onnx_item(const OnnxNode *node, int index); /* an input of any kind */
void onnx_set_item(OnnxNode *node, int index, Item item);
Value onnx_tensor_of(const OnnxNode *node, Item item, const char *what); /* fails on any other kind */

/* A list that older opsets give as the attribute `name` and newer ones as an input; empty if there is
 * neither. An input whose values are not constant is unsupported. */
Ints onnx_setting(const OnnxNode *node, const char *name, int input);
/* The elements of an integer tensor as dims. Those that only a run gives become data-dependent symbols. */
Dims onnx_sizes(const OnnxNode *node, Value sizes); /* each must be 0 or more */

/* Requires that x broadcasts to the shape of `like`. It is expanded only where that needs a constraint. */
Value onnx_broadcast_onto(Value x, Value like);

/* A mapping for the table: the op `core` on the node's inputs, with no attributes. */
Value onnx_map_directly(OnnxNode *node);

#endif
