/* The inputs of an ONNX model. A dim there is a number, a name, an expression that an exporter wrote, or
 * nothing. */
#ifndef DIMC_FRONTEND_ONNX_INPUTS_H
#define DIMC_FRONTEND_ONNX_INPUTS_H

#include "frontend/onnx/scope.h"

void onnx_import_inputs(Scope *scope, const GraphProto *proto); /* those that are not weights */
Dim onnx_parse_dim(Importer *importer, const char *text);       /* NULL if it is no dim expression */
/* The symbols of `dim` that are no key of `known`: how many, and one of them. */
int onnx_unknown_symbols(Dim dim, const Map *known, Dim *symbol);

#endif
