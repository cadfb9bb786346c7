/* Constants that an exporter computed from a size, as formulas that hold at any size. See stretch.h. */
#ifndef DIMC_FRONTEND_DYNAMIC_PATTERNS_H
#define DIMC_FRONTEND_DYNAMIC_PATTERNS_H

#include "frontend/dynamic/thaw.h"

/* Each takes a value whose bytes are known, and gives NULL if it lacks the pattern. */
Value repeated_to(Thaw *thaw, Value x, int axis, Dim dim);
Value counted_to(Thaw *thaw, Value x, int axis, Dim dim);
Value triangle_formula(Thaw *thaw, Value x); /* still at the frozen size */

/* A number at which a range starts, as a dim. Positions that start at 10 start at `past` if that symbol was
 * frozen at 10. The symbols of `length` and a batch are not considered. */
Dim thawed_offset(const Thaw *thaw, int64_t offset, Dim length);
bool is_frozen_stride(Thaw *thaw, double step); /* whether that is the frozen size of `thaw->stride` */

#endif
