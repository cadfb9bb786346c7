/* What the files of the reference engine share. */
#ifndef DIMC_RUNTIME_REFERENCE_KERNELS_H
#define DIMC_RUNTIME_REFERENCE_KERNELS_H

#include "runtime/reference/reference.h"

typedef bool ReferenceFunction(const DecodedOp *op, ReferenceCall *call);
ReferenceFunction reference_iota, reference_pointwise, reference_reduce, reference_argmax, reference_argsort,
    reference_scan, reference_copy, reference_transpose, reference_expand, reference_slice, reference_concat,
    reference_pad, reference_gather, reference_gather_nd, reference_scatter_nd, reference_nonzero,
    reference_matmul, reference_slide;

/* A pointwise primitive on one element, in 64 bits. Storing the result rounds or wraps it. */
Scalar element_unary(Primitive primitive, DType dtype, Scalar x);
Scalar element_binary(Primitive primitive, DType dtype, Scalar a, Scalar b);
Scalar element_identity(Primitive primitive, DType dtype); /* of add, mul, maximum or minimum */
bool element_is_true(DType dtype, Scalar x);

/* An argsort needs two for each element of a line. */
typedef struct SortItem {
    Scalar key, index;
} SortItem;

/* Wide enough for any sum of products of two sizes. */
__extension__ typedef __int128 WideInt;

/* A row-major walk over a box, which keeps an offset into each of a few tensors. */
enum { WALK_TENSORS = 3 };

typedef struct Odometer {
    int rank;
    int64_t shape[MAX_RANK], index[MAX_RANK];
    int64_t strides[WALK_TENSORS][MAX_RANK], offsets[WALK_TENSORS];
} Odometer;

Odometer odometer_over(const int64_t *shape, int rank); /* with all strides 0 */
/* Sets the strides of `tensor` for its first `axes` axes, broadcast against the last axes of the box. */
void odometer_broadcast(Odometer *walk, int slot, const Tensor *tensor, int axes);
bool odometer_is_empty(const Odometer *walk);

/* After the last position it gives false, and is back at the first. */
static inline bool odometer_next(Odometer *walk)
{
    for (int axis = walk->rank - 1; axis >= 0; axis--) {
        bool carries = walk->index[axis] + 1 >= walk->shape[axis];
        int64_t steps = carries ? -walk->index[axis] : 1;
        walk->index[axis] += steps;
        for (int slot = 0; slot < WALK_TENSORS; slot++)
            walk->offsets[slot] += steps * walk->strides[slot][axis];
        if (!carries)
            return true;
    }
    return false;
}

/* Folds a binary primitive over the elements of x at start + box->offsets[0]. */
Scalar combine_box(Primitive combine, const Tensor *x, int64_t start, Odometer *box);
int64_t count_between(const Tensor *tensor, int begin, int end); /* the product of those sizes */
void copy_elements(const Tensor *to, int64_t to_index, const Tensor *from, int64_t from_index, int64_t count);

/* The i in [0, count) for which start + i * step lies in [0, size), with step > 0. */
typedef struct IndexSpan {
    int64_t first, count;
} IndexSpan;

IndexSpan span_inside(WideInt start, WideInt step, int64_t count, WideInt size);

#endif
