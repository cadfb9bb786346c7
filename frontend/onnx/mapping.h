/* All that a file in ops/ needs. A mapping is a function that reads one ONNX node and builds dimc's ops for
 * it; import.h has an example. Each file defines one table `const OnnxOp NAME[]` and has a line in
 * groups.def.
 *
 * A node is unsupported if it has an input or an attribute that its mapping does not read, or an output that
 * it does not set. So a later version of an op is refused, and never silently misread. */
#ifndef DIMC_FRONTEND_ONNX_MAPPING_H
#define DIMC_FRONTEND_ONNX_MAPPING_H

#include "frontend/common/idioms.h"
#include "frontend/common/lists.h"
#include "frontend/onnx/attributes.h"
#include "frontend/onnx/operands.h"

#endif
