/* Each primitive as ONNX nodes, after lower.c has replaced the forms that ONNX lacks. Runtimes have few
 * kernels for the rarer element types, so an op on one of those computes in a wider type that holds its
 * values. */
#ifndef DIMC_EXPORT_PRIMITIVES_H
#define DIMC_EXPORT_PRIMITIVES_H

#include "export/writer.h"

/* Gives the name of the node's result. That is the last output of the last ONNX node that was added, and
 * nothing uses it yet, so the caller may rename it. */
const char *emit_primitive(Writer *writer, const Node *node);
bool onnx_has_primitive(Primitive primitive); /* false for one that is always lowered to others */

#endif
