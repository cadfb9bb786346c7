/* Turns ONNX tensors into constants, from each of their encodings: raw bytes, lists of numbers, a file beside
 * the model, or sparse. Raw and external bytes stay where they are. */
#ifndef DIMC_FRONTEND_ONNX_WEIGHTS_H
#define DIMC_FRONTEND_ONNX_WEIGHTS_H

#include "frontend/onnx/scope.h"

void onnx_import_weights(Scope *scope, const GraphProto *graph);
Map onnx_weight_names(Arena *arena, const GraphProto *graph); /* as its keys */
Value onnx_weight(Importer *importer, const TensorProto *proto);
Value onnx_sparse_weight(Importer *importer, const SparseTensorProto *sparse);

#endif
