/* Thaws the sizes of expands and resizes, and the bounds of slices and splits. Each function gives the new
 * list and notes the change, in which `constant` names the old list. */
#ifndef DIMC_FRONTEND_DYNAMIC_BOUNDS_H
#define DIMC_FRONTEND_DYNAMIC_BOUNDS_H

#include "frontend/dynamic/thaw.h"

/* A size that x has already becomes x's dim. Where it is the size that is symbolic, x is stretched. */
Dims thaw_expand(Thaw *thaw, Value *x, Dims sizes, const char *constant);

/* Sizes come from the latest tensor that had them on the same axes, as in `size=skip.shape[2:]`, or else are
 * multiples of x's. Sizes that are neither are meant as they stand. */
Dims thaw_resize(Thaw *thaw, Value x, Ints axes, Dims sizes, const char *constant);

/* The starts or the ends of a slice. A bound becomes, in this order: the end of a part that a concat put
 * there; the size of an earlier tensor that fits inside, as when padding is cropped; or a distance from the
 * end of the axis, if it lies in the last quarter. Any other is meant as it stands. */
Dims thaw_slice(Thaw *thaw, Value x, Ints axes, Dims bounds, const char *constant);

/* Equal parts stay equal. Otherwise parts end as slices do, and the last takes what is left. */
Dims thaw_split(Thaw *thaw, Value x, int axis, Dims sizes, const char *constant);

#endif
