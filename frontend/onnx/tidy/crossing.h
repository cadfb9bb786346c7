/* Sizes that cross a cut. An exporter reads the batch off the model's input once, and uses it to the end. A
 * part that is cut out of the middle reads it off its own inputs instead, wherever their shapes give it. */
#ifndef DIMC_FRONTEND_ONNX_TIDY_CROSSING_H
#define DIMC_FRONTEND_ONNX_TIDY_CROSSING_H

#include "frontend/onnx/edit/document.h"

/* The document's inputs are those of the cut already. `others` are further values that it may read. */
void reroute_sizes(Document *document, const Graph *analysed, DocValues others);

#endif
