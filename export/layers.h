/* The composites with several results that have an ONNX op: recurrent layers, top_k and dynamic_quantize. */
#ifndef DIMC_EXPORT_LAYERS_H
#define DIMC_EXPORT_LAYERS_H

#include "export/writer.h"

bool onnx_has_layer(const Node *node, bool is_requested);
void emit_layer(Writer *writer, const Node *node); /* its results have their names already */

#endif
