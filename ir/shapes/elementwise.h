/* Shape rules of pointwise ops, reductions and ops along one axis. */
#ifndef DIMC_IR_SHAPES_ELEMENTWISE_H
#define DIMC_IR_SHAPES_ELEMENTWISE_H

#include "ir/graph.h"

void require_same_dtype(const Node *node, Value a, Value b);
void require_numeric(const Node *node, Value x);
void infer_pointwise(Node *node);
void infer_reduction(Node *node);
void infer_along_axis(Node *node);

#endif
