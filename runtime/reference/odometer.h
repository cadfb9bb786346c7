/* Index arithmetic for the reference engine. */
#ifndef DIMC_RUNTIME_REFERENCE_ODOMETER_H
#define DIMC_RUNTIME_REFERENCE_ODOMETER_H

#include "ir/graph.h"

/* Wide enough for any sum of products of two sizes. */
__extension__ typedef __int128 WideInt;

enum { ODOMETER_TENSORS = 3 };

/* A row-major walk over a box of indices, which keeps an offset into each of a few tensors. Over the shape
 * [2, 3], a tensor with the strides {1, 2} is visited at 0, 2, 4, 1, 3, 5: it is transposed. */
typedef struct Odometer {
    int rank;
    int64_t shape[MAX_RANK], index[MAX_RANK];
    int64_t strides[ODOMETER_TENSORS][MAX_RANK], offsets[ODOMETER_TENSORS];
} Odometer;

Odometer odometer_over(const int64_t *shape, int rank); /* with all strides 0 */
/* Sets strides[which] to those of the first `axes` axes of `tensor`, broadcast against the box's last. */
void odometer_broadcast(Odometer *walk, int which, const Tensor *tensor, int axes);
bool odometer_is_empty(const Odometer *walk);

/* After the last position it gives false, and is back at the first. */
static inline bool odometer_next(Odometer *walk)
{
    for (int axis = walk->rank - 1; axis >= 0; axis--) {
        bool carries = walk->index[axis] + 1 >= walk->shape[axis];
        int64_t moved = carries ? -walk->index[axis] : 1;
        walk->index[axis] += moved;
        for (int which = 0; which < ODOMETER_TENSORS; which++)
            walk->offsets[which] += moved * walk->strides[which][axis];
        if (!carries)
            return true;
    }
    return false;
}

int64_t count_between(const Tensor *tensor, int begin, int end); /* the product of those sizes */
void copy_elements(const Tensor *to, int64_t to_index, const Tensor *from, int64_t from_index, int64_t count);

/* The i in [0, count) for which start + i * step lies in [0, size), with step > 0. */
typedef struct IndexSpan {
    int64_t first, count;
} IndexSpan;

IndexSpan span_inside(WideInt start, WideInt step, int64_t count, WideInt size);

#endif
