/* The shape rule of `loop`, and the sizes that it finds in the loop's body. */
#ifndef DIMC_IR_SHAPES_LOOP_H
#define DIMC_IR_SHAPES_LOOP_H

#include "ir/control.h"

void infer_loop(Node *node);

/* What the symbols of a loop's body stand for in the loop's graph: those that keep their size, and in trip
 * `number` also those that change by the same amount in each trip. The others have no size. */
Instance loop_steady_sizes(Arena *arena, const Node *loop);
Instance loop_sizes_in_trip(Arena *arena, const Node *loop, Dim number);

#endif
