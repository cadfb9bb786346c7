/* The shape rule of `loop`. */
#ifndef DIMC_IR_SHAPES_LOOP_H
#define DIMC_IR_SHAPES_LOOP_H

#include "ir/graph.h"

void infer_loop(Node *node);

#endif
