/* The composites that one ONNX op stands for. Each has a test of the uses that the op covers; decompose.c
 * decomposes all others. */
#ifndef DIMC_EXPORT_COMPOSITES_H
#define DIMC_EXPORT_COMPOSITES_H

#include "export/writer.h"

bool onnx_has_composite(const Node *node, bool is_requested); /* whether one ONNX op gives its first result */
const char *emit_composite(Writer *writer, const Node *node); /* as `emit_primitive` */

#endif
