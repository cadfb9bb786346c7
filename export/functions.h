/* A composite that `--keep` names, and that ONNX has no op for, stays one node all the same: the call of a
 * local function of the domain "dimc", which has the op's name and its decomposition as the body. */
#ifndef DIMC_EXPORT_FUNCTIONS_H
#define DIMC_EXPORT_FUNCTIONS_H

#include "export/writer.h"

#define FUNCTION_DOMAIN "dimc"

void emit_function_call(Writer *writer, const Node *call); /* its results have their names already */

#endif
