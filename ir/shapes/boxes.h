/* The shape rule of `suppress_boxes`, the primitive of non-maximum suppression. */
#ifndef DIMC_IR_SHAPES_BOXES_H
#define DIMC_IR_SHAPES_BOXES_H

#include "ir/graph.h"

void infer_suppress_boxes(Node *node);
Dim most_kept_boxes(const Node *node); /* a bound on the rows of its result, known before it runs */

#endif
