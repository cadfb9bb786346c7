/* Stretches a value that still has a frozen size to the dim that an op needs there.
 *
 * A range, a mask or a class token is built from numbers alone, so nothing says at first which of them were
 * sizes. That shows when it meets a freed axis. The demand then goes back through the ops that made the
 * value, and ends well at any of these:
 *
 *     an axis of size 1                  is broadcast
 *     an axis that joins a batch of 1    is repeated for each item
 *     a constant that repeats along it   is expanded from its first slice
 *     a constant that counts along it    becomes first + step * iota, for whole steps
 *     a triangular constant              becomes a comparison of two iotas, as a causal mask is
 *     an iota, an expand, a slice        gets the dim as its size or its end
 *
 * Any other constant is a table that was baked for the frozen size. */
#ifndef DIMC_FRONTEND_DYNAMIC_STRETCH_H
#define DIMC_FRONTEND_DYNAMIC_STRETCH_H

#include "frontend/dynamic/thaw.h"

/* x with `dim` on an axis whose constant size is the dim's frozen size. NULL at a table, which
 * `thaw->obstacle` then names. */
Value thaw_stretch(Thaw *thaw, Value x, int axis, Dim dim);

/* Whether that axis of x is a constant, and the frozen size of the freed `dim`. */
bool is_frozen_at(Thaw *thaw, Value x, int axis, Dim dim);

#endif
