/* `if` and `loop` as ONNX's If and Loop. The parameters of a function become the names of the node's
 * operands, which an inner ONNX graph sees. Only the carried values of a loop are inputs of its graph. */
#ifndef DIMC_EXPORT_CONTROL_H
#define DIMC_EXPORT_CONTROL_H

#include "export/writer.h"

void emit_control(Writer *writer, const Node *node); /* once its results have their names */

#endif
