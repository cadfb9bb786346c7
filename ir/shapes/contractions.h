/* Shape rules of matmul, conv and the window reductions. */
#ifndef DIMC_IR_SHAPES_CONTRACTIONS_H
#define DIMC_IR_SHAPES_CONTRACTIONS_H

#include "ir/graph.h"

void infer_matmul(Node *node);
void infer_conv(Node *node);
void infer_window(Node *node);

#endif
