/* Copying elements of any type between two layouts in host memory. */
#ifndef DIMC_RUNTIME_KERNEL_STRIDED_H
#define DIMC_RUNTIME_KERNEL_STRIDED_H

#include "runtime/kernel/plan.h"

/* The strides count elements. */
typedef struct StridedCopy {
    int rank;
    size_t element_size;
    int64_t shape[MAX_RANK], to_strides[MAX_RANK], from_strides[MAX_RANK];
} StridedCopy;

void strided_copy(const StridedCopy *copy, char *to, const char *from);
/* The same for all elements of a tensor with that type and shape. Strides that are NULL are the dense ones.
 */
void strided_copy_tensor(const Tensor *shape, void *to, const int64_t *to_strides, const void *from,
                         const int64_t *from_strides);

/* Describes the copy of a view of a constant to dense memory, and returns the view's first element. Returns
 * NULL if a size is symbolic, or if the view is empty or repeats its elements very often. */
const char *strided_constant(ConstantBytes bytes, DType dtype, Dims shape, const Dim *strides, Dim offset,
                             StridedCopy *copy);

#endif
