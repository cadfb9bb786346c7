/* The shape rule of `if`. */
#ifndef DIMC_IR_SHAPES_BRANCH_H
#define DIMC_IR_SHAPES_BRANCH_H

#include "ir/op.h"

void infer_if(Node *node);

#endif
