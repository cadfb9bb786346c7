/* Thirty functions that each call the next one twice are a short file, but a billion nodes. Counting them
 * takes no time, so such a model is refused before its first node is built. */
#ifndef DIMC_FRONTEND_ONNX_EXPANSION_H
#define DIMC_FRONTEND_ONNX_EXPANSION_H

#include "frontend/onnx/importer.h"

/* Fails if inlining the functions is sure to pass MAX_EXPANDED_NODES. */
void onnx_check_expansion(const Importer *importer, const GraphProto *graph);

#endif
