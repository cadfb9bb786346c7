/* The inputs of an ONNX model. A dim there is a number, a name, an expression that an exporter wrote, or
 * nothing. */
#ifndef DIMC_FRONTEND_ONNX_INPUTS_H
#define DIMC_FRONTEND_ONNX_INPUTS_H

#include "frontend/onnx/scope.h"

void onnx_import_inputs(Scope *scope, const GraphProto *proto); /* those that are not weights */
/* After the last node. If `--input` has put a symbol where the model needs its old size, the graph's
 * provenance gets a message that says so. */
void onnx_check_retyped_inputs(Importer *importer, const GraphProto *proto);

#endif
