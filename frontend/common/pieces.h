/* Joining, splitting and repeating tensors along an axis. */
#ifndef DIMC_FRONTEND_COMMON_PIECES_H
#define DIMC_FRONTEND_COMMON_PIECES_H

#include "ir/build/idioms.h"

Value Stack(Values parts, int64_t axis);                          /* along a new axis */
Value *SplitInto(Value x, int axis, Dims sizes);                  /* which must add up to the axis */
Value RepeatAxis(Value x, int axis, Dim times, bool interleaved); /* a b a b, or interleaved a a b b */
Value Tiled(Value x, Dims times); /* repeats each of the last axes, as a b a b */

#endif
