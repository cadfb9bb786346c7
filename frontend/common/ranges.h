/* Evenly spaced numbers, and slices whose bounds only a run gives. */
#ifndef DIMC_FRONTEND_COMMON_RANGES_H
#define DIMC_FRONTEND_COMMON_RANGES_H

#include "ir/build/idioms.h"

/* The bounds are scalars, and may be known only in the run. */
Value Progression(Value start, Value step, Dim count); /* start, start + step, ... */
/* The progression that stops before `limit`. Floats divide the distance by the step in `quotient`. */
Value Arange(Value start, Value limit, Value step, DType quotient);
Value FromFront(Value position, Value length); /* a negative position counts from the end */
Value SliceInRun(Value x, int axis, Value start, Value end, Value step); /* as NumPy, on i64 bounds */

#endif
