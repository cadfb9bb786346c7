#include "base/tensor.h"

#include "base/text.h"

#include <string.h>

void check_rank(Env *env, uint64_t rank)
{
    if (rank > MAX_RANK)
        fail(env, "a rank of %llu passes the limit of %d", (unsigned long long)rank, MAX_RANK);
}

size_t tensor_checked_bytes(Env *env, const Tensor *tensor)
{
    int64_t bytes = (int64_t)dtype_size(tensor->dtype);
    bool empty = false;
    for (int i = 0; i < tensor->rank; i++) {
        if (tensor->shape[i] < 0)
            fail(env, "a tensor has the negative size %lld on axis %d", (long long)tensor->shape[i], i);
        empty |= tensor->shape[i] == 0;
        bytes = checked_mul(env, bytes, MAX(tensor->shape[i], 1));
    }
    if (dtype_is_packed(tensor->dtype))
        bytes = (int64_t)dtype_bytes(tensor->dtype, bytes);
    if (!empty && bytes > MAX_TENSOR_BYTES)
        fail(env, "a tensor of %lld bytes passes the limit of %lld", (long long)bytes,
             (long long)MAX_TENSOR_BYTES);
    return empty ? 0 : (size_t)bytes;
}

int64_t tensor_count(const Tensor *tensor)
{
    int64_t count = 1;
    for (int i = 0; i < tensor->rank; i++)
        count *= tensor->shape[i];
    return count;
}

bool tensor_same_type(const Tensor *a, const Tensor *b)
{
    return a->dtype == b->dtype && a->rank == b->rank &&
           memcmp(a->shape, b->shape, (size_t)a->rank * sizeof *a->shape) == 0;
}

void tensor_strides(const Tensor *tensor, int64_t strides[MAX_RANK])
{
    int64_t stride = 1;
    for (int i = tensor->rank - 1; i >= 0; i--) {
        strides[i] = stride;
        stride *= tensor->shape[i];
    }
}

const char *tensor_type_string(Arena *arena, const Tensor *tensor)
{
    Text text = {.arena = arena};
    text_format(&text, "%s[", dtype_name(tensor->dtype));
    for (int i = 0; i < tensor->rank; i++)
        text_format(&text, "%s%lld", i ? ", " : "", (long long)tensor->shape[i]);
    text_add(&text, "]");
    return text_string(&text);
}
