/* Converting a caller's tensor to the element type that a model wants. */
#ifndef DIMC_FRONTEND_TENSORS_CONVERT_H
#define DIMC_FRONTEND_TENSORS_CONVERT_H

#include "base/tensor.h"

/* Stores the elements of `from` in `to`, which has as many. Returns false if one does not fit its type. */
bool tensor_convert(const Tensor *from, const Tensor *to);

#endif
