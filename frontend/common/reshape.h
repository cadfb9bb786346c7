/* Reshaping to a shape that a model computes, in which -1 and 0 are no plain sizes. */
#ifndef DIMC_FRONTEND_COMMON_RESHAPE_H
#define DIMC_FRONTEND_COMMON_RESHAPE_H

#include "ir/build/shorthands.h"

/* In the integer tensor `list`, -1 is the size that is left. With `zero_copies`, a 0 stands for
 * x's size at that place, if x has one. */
Value ReshapeTo(Value x, Value list, bool zero_copies);

#endif
