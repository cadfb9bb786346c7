/* The shape rule of slice. */
#ifndef DIMC_IR_SHAPES_SLICE_H
#define DIMC_IR_SHAPES_SLICE_H

#include "ir/graph.h"

void infer_slice(Node *node);

#endif
