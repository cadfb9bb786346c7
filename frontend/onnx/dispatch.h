/* Hands each node to its mapping. One that dimc cannot map is noted, and its outputs are marked unknown. */
#ifndef DIMC_FRONTEND_ONNX_DISPATCH_H
#define DIMC_FRONTEND_ONNX_DISPATCH_H

#include "frontend/onnx/scope.h"

void onnx_import_nodes(Scope *scope, NodeProto *const *nodes, size_t count);
const char *onnx_full_name(Arena *arena, const char *domain, const char *name, const char *overload);

#endif
