/* Tensors in host memory. */
#ifndef DIMC_BASE_TENSOR_H
#define DIMC_BASE_TENSOR_H

#include "base/arena.h"
#include "base/blob.h"
#include "base/dtype.h"
#include "base/limits.h"

/* Dense and row-major. It does not own its data. */
typedef struct Tensor {
    DType dtype;
    int rank;
    int64_t shape[MAX_RANK];
    void *data;
} Tensor;

void check_rank(Env *env, uint64_t rank); /* fails past MAX_RANK */
/* Fails on a negative size, or past MAX_TENSOR_BYTES. It also fails if the sizes other than 0 overflow when
 * they are multiplied, so that afterwards every stride and partial product fits, even in an empty tensor. */
size_t tensor_checked_bytes(Env *env, const Tensor *tensor);
int64_t tensor_count(const Tensor *tensor);
bool tensor_same_type(const Tensor *a, const Tensor *b);              /* the element type and the shape */
void tensor_strides(const Tensor *tensor, int64_t strides[MAX_RANK]); /* in elements */
const char *tensor_type_string(Arena *arena, const Tensor *tensor);   /* "f32[2, 3]" */

#endif
