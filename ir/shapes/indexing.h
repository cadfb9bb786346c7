/* Shape rules of the ops that take indices, and of those whose sizes depend on data. */
#ifndef DIMC_IR_SHAPES_INDEXING_H
#define DIMC_IR_SHAPES_INDEXING_H

#include "ir/graph.h"

void infer_gather(Node *node);
void infer_gather_nd(Node *node);
void infer_scatter_nd(Node *node);
void infer_nonzero(Node *node);
void infer_extent(Node *node);

#endif
