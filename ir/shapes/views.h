/* Shape rules of iota and random_key, and of the ops that move elements. */
#ifndef DIMC_IR_SHAPES_VIEWS_H
#define DIMC_IR_SHAPES_VIEWS_H

#include "ir/graph.h"

Dim dilated_size(Dim size, int64_t gaps); /* with that many gaps between neighbours */
Pred any_zero(Graph *graph, Dims dims);
void infer_iota(Node *node);
void infer_random_key(Node *node);
void infer_reshape(Node *node);
void infer_transpose(Node *node);
void infer_expand(Node *node);
void infer_concat(Node *node);
void infer_pad(Node *node);

#endif
