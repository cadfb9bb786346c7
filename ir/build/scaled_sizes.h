/* Sizes that are other sizes times a float, as those of a resized image are. */
#ifndef DIMC_IR_BUILD_SCALED_SIZES_H
#define DIMC_IR_BUILD_SCALED_SIZES_H

#include "ir/graph.h"

Dims ScaledSizes(Value x, Ints axes, Value scales); /* floor(size * scale) in f32, for each of the axes */

/* Where an element of x is a size times a float such as 1.7, and its floor is an expression for all but very
 * long axes, assumes that the axis is shorter. */
void assume_exact_floor(Value x, int64_t index);

#endif
