/* How kernels read a host's strided input where it lies, although the plan takes every input as dense.
 *
 * A distance between two elements of the dense tensor is a number with one digit for each axis. The same
 * digits, times the host's strides, give the distance in the host's memory. For x[4, 3] that is the left half
 * of a matrix [4, 6], the dense distance 7 has the digits (2, 1), and becomes 2*6 + 1*1. That holds for all
 * the elements of an access as long as no digit carries into the next. */
#ifndef DIMC_RUNTIME_KERNEL_STRIDED_VIEW_H
#define DIMC_RUNTIME_KERNEL_STRIDED_VIEW_H

#include "base/tensor.h"

/* The innermost axis comes first. Axes of size 1 are left out, and neighbours that are contiguous in the
 * host's memory are merged. */
typedef struct StridedView {
    int64_t rank, sizes[MAX_RANK], strides[MAX_RANK];
} StridedView;

StridedView strided_view_of(const Tensor *tensor, const int64_t *strides); /* which has elements */
int64_t strided_view_distance(const StridedView *view, int64_t dense_distance);
/* Whether an access with this offset, shape and strides can be translated: no digit carries, and its first
 * element does not lie before the tensor's in the host's memory. */
bool strided_view_serves(const StridedView *view, int64_t offset, int rank, const int64_t *shape,
                         const int64_t *dense_strides);

#endif
