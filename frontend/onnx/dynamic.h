/* `--dynamic` for ONNX: thaws the inputs of each node before its mapping sees them (frontend/dynamic/thaw.h).
 */
#ifndef DIMC_FRONTEND_ONNX_DYNAMIC_H
#define DIMC_FRONTEND_ONNX_DYNAMIC_H

#include "frontend/onnx/node.h"

/* Adds an input to which `--dynamic` gives a type. */
Value onnx_thaw_input(Importer *importer, const ValueInfoProto *input, const char *written);
/* Runs `map` on the node with its inputs thawed, and gives its result. `name` is that of the op. */
bool onnx_thaw_node(OnnxNode *node, const char *name, bool (*map)(OnnxNode *node, const char *name));

/* After the last node. If `--input` has put a symbol where the model needs its old size, the graph's
 * provenance gets a message that says so. */
void onnx_check_retyped_inputs(Importer *importer, const GraphProto *proto);

#endif
