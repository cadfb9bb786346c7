/* Items (importer.h) that are no plain tensor of the same graph: sequences, optionals, outer values. */
#ifndef DIMC_FRONTEND_ONNX_ITEMS_H
#define DIMC_FRONTEND_ONNX_ITEMS_H

#include "frontend/common/sequence.h"
#include "frontend/onnx/node.h"

/* As a body sees an item around it. A sequence stays in its own graph until an op reads it, so that it is
 * packed there, and not on each trip. */
Item item_in(Graph *body, Item item);
Value item_is_full(Graph *graph, Item optional); /* a bool scalar */

Item sequence_item(const OnnxNode *node, Sequence sequence); /* lasts for the import */
Item item_extended(const OnnxNode *node, Item sequence, const Sequence *more);
/* The whole sequence. If the item is only the end of one, this abandons the body (see `Item.needs_start`). */
const Sequence *item_read(const OnnxNode *node, Item sequence);

#endif
