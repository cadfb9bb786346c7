#include "cli/tensor.h"

#include "cli/process.h"

#include <string.h>

int64_t count_elements(const DLTensor *tensor)
{
    int64_t count = 1;
    for (int axis = 0; axis < tensor->ndim; axis++)
        count *= tensor->shape[axis];
    return count;
}

dimc_dtype dtype_of(const DLTensor *tensor)
{
    dimc_dtype dtype = DIMC_F32;
    dimc_dtype_from_dlpack(tensor->dtype, &dtype);
    return dtype;
}

bool is_float(dimc_dtype dtype)
{
    return dtype <= DIMC_F64;
}

DLTensor new_tensor_like(const DLTensor *tensor, dimc_dtype dtype)
{
    DLTensor like = {.device = {kDLCPU, 0}, .ndim = tensor->ndim, .dtype = dimc_dtype_to_dlpack(dtype)};
    like.shape = allocate((size_t)like.ndim, sizeof(int64_t));
    memcpy(like.shape, tensor->shape, (size_t)like.ndim * sizeof(int64_t));
    like.data = allocate((size_t)count_elements(&like), (like.dtype.bits + 7U) / 8);
    return like;
}

/* `*count` elements from `first` on, which must start a byte. */
static DLTensor vector(void *data, dimc_dtype dtype, int64_t first, int64_t *count)
{
    DLDataType type = dimc_dtype_to_dlpack(dtype);
    return (DLTensor){data, {kDLCPU, 0}, 1, type, count, NULL, (uint64_t)first * type.bits / 8};
}

void read_block(dimc_context *context, const DLTensor *tensor, int64_t first, int64_t count, void *block,
                dimc_dtype as)
{
    DLTensor from = vector(tensor->data, dtype_of(tensor), first, &count), to = vector(block, as, 0, &count);
    dimc_tensor_convert(context, &from, &to);
}

void write_block(dimc_context *context, const DLTensor *tensor, int64_t first, int64_t count, double *block)
{
    DLTensor from = vector(block, DIMC_F64, 0, &count),
             to = vector(tensor->data, dtype_of(tensor), first, &count);
    dimc_tensor_convert(context, &from, &to);
}
