/* The sizes of an access in one execution. */
#include "runtime/kernel/frame.h"

void access_shape(const Frame *frame, const Access *access, int64_t *shape)
{
    for (int i = 0; i < access->rank; i++)
        shape[i] = frame->slots[access->shape[i]];
}

void access_strides(const Frame *frame, const Access *access, int64_t *strides)
{
    int64_t dense = 1;
    for (int i = access->rank - 1; i >= 0; i--) {
        if (access->strides) {
            strides[i] = frame->slots[access->strides[i]];
        } else {
            strides[i] = dense;
            dense *= frame->slots[access->shape[i]];
        }
        strides[i] = access_distance(frame, access, strides[i]);
    }
}

int64_t access_count(const Frame *frame, const Access *access)
{
    Tensor tensor;
    tensor.dtype = U8;
    tensor.rank = access->rank;
    access_shape(frame, access, tensor.shape);
    return (int64_t)tensor_checked_bytes(frame->env, &tensor);
}
