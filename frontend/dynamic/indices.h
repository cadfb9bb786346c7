/* Thaws the indices of a gather or a scatter that walk over a freed axis.
 *
 * `mask[arange(N)[:, None], arange(L)]` is exported with both ranges baked in. At N = 1 the first is just 0,
 * and no shape would show that each row of a larger batch reads row 0. So indices are thawed before their op
 * is built: they are stretched along each axis that is as long as a freed axis of x, and a batch that was
 * frozen at 1 gets its range back. */
#ifndef DIMC_FRONTEND_DYNAMIC_INDICES_H
#define DIMC_FRONTEND_DYNAMIC_INDICES_H

#include "frontend/dynamic/thaw.h"

Value thaw_index(Thaw *thaw, Value x, Value index, int axis);
/* For rows of coordinates, the first of which is on `first_axis` of x. */
Value thaw_coordinates(Thaw *thaw, Value x, Value index, int first_axis);

#endif
