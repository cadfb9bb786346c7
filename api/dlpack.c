#include "api/dlpack.h"

#include "runtime/kernel/strided.h"

enum { DLPACK_BOOL = 6 }; /* DLPack 0.6 has no name for it */

static const DLDataType dlpack_types[DTYPE_COUNT] = {
    [F16] = {kDLFloat, 16, 1},    [BF16] = {kDLBfloat, 16, 1}, [F32] = {kDLFloat, 32, 1},
    [F64] = {kDLFloat, 64, 1},    [I8] = {kDLInt, 8, 1},       [I16] = {kDLInt, 16, 1},
    [I32] = {kDLInt, 32, 1},      [I64] = {kDLInt, 64, 1},     [U8] = {kDLUInt, 8, 1},
    [U16] = {kDLUInt, 16, 1},     [U32] = {kDLUInt, 32, 1},    [U64] = {kDLUInt, 64, 1},
    [BOOL] = {DLPACK_BOOL, 8, 1}, [I4] = {kDLInt, 4, 1},       [U4] = {kDLUInt, 4, 1},
};

const char *dimc_dtype_name(dimc_dtype dtype)
{
    return (unsigned)dtype < DTYPE_COUNT ? dtype_name((DType)dtype) : NULL;
}

DLDataType dimc_dtype_to_dlpack(dimc_dtype dtype)
{
    return (unsigned)dtype < DTYPE_COUNT ? dlpack_types[dtype] : (DLDataType){0};
}

bool dimc_dtype_from_dlpack(DLDataType type, dimc_dtype *dtype)
{
    for (int i = 0; i < DTYPE_COUNT && type.lanes == 1; i++) {
        if (dlpack_types[i].code == type.code && dlpack_types[i].bits == type.bits) {
            *dtype = (dimc_dtype)i;
            return true;
        }
    }
    return false;
}

bool dlpack_is_on_host(const DLTensor *tensor)
{
    DLDeviceType type = tensor->device.device_type;
    return type == kDLCPU || type == kDLCUDAHost || type == kDLROCMHost;
}

const char *dlpack_describe(const DLTensor *from, DLDevice device, Tensor *tensor)
{
    dimc_dtype dtype;
    bool on_device =
        from->device.device_type == device.device_type && from->device.device_id == device.device_id;
    if (!dlpack_is_on_host(from) && !on_device)
        return device.device_type == kDLCPU ? "is not in host memory"
                                            : "is neither in host memory nor on the program's device";
    if (!dimc_dtype_from_dlpack(from->dtype, &dtype))
        return "has an element type that dimc lacks";
    if (from->ndim < 0 || from->ndim > MAX_RANK)
        return "has a rank that is negative or passes the limit";
    if (from->ndim && !from->shape)
        return "has no shape";
    tensor->dtype = (DType)dtype;
    tensor->rank = from->ndim;
    tensor->data = NULL;
    for (int axis = 0; axis < from->ndim; axis++) {
        if (from->shape[axis] < 0)
            return "has a negative size";
        tensor->shape[axis] = from->shape[axis];
    }
    return NULL;
}

size_t dlpack_check(Env *env, const DLTensor *from, DLDevice device, const char *name, Tensor *tensor)
{
    need(env, from, "a tensor");
    const char *problem = dlpack_describe(from, device, tensor);
    if (problem)
        fail(env, "the tensor '%s' %s", name, problem);
    return tensor_checked_bytes(env, tensor);
}

static bool is_dense(const DLTensor *from)
{
    int64_t count = 1;
    for (int axis = from->ndim - 1; from->strides && axis >= 0; count *= from->shape[axis--])
        if (from->shape[axis] != 1 && from->strides[axis] != count)
            return false;
    return true;
}

const int64_t *dlpack_locate(Env *env, const DLTensor *from, const char *name, Tensor *tensor)
{
    if (tensor_count(tensor) == 0) {
        tensor->data = env; /* never read, and unlike NULL it is fit for memcpy */
        return NULL;
    }
    if (!from->data)
        fail_as(env, STATUS_USAGE, "the tensor '%s' has no data", name);
    const int64_t *strides = is_dense(from) ? NULL : from->strides;
    if (strides && dtype_is_packed(tensor->dtype))
        fail_as(env, STATUS_USAGE, "the tensor '%s' has 4-bit elements, so it must be dense", name);
    tensor->data = (char *)from->data + from->byte_offset;
    return strides;
}

bool dlpack_borrow(Env *env, const DLTensor *from, const char *name, Tensor *tensor)
{
    return !dlpack_locate(env, from, name, tensor) &&
           (uintptr_t)tensor->data % dtype_size(tensor->dtype) == 0;
}

static void gather(const DLTensor *from, Tensor *tensor, void *to)
{
    strided_copy_tensor(tensor, to, NULL, tensor->data, is_dense(from) ? NULL : from->strides);
    tensor->data = to;
}

Tensor dlpack_dense(Arena *arena, const DLTensor *from, const char *name)
{
    Tensor tensor;
    size_t bytes = dlpack_check(arena->env, from, HOST_MEMORY, name, &tensor);
    if (!dlpack_borrow(arena->env, from, name, &tensor))
        gather(from, &tensor, arena_alloc(arena, bytes, 1));
    return tensor;
}

Blob *dlpack_blob(Env *env, const DLTensor *from, const char *name, Tensor *tensor, Lender *lender)
{
    size_t bytes = dlpack_check(env, from, HOST_MEMORY, name, tensor);
    if (dlpack_borrow(env, from, name, tensor))
        return blob_begin_borrowed(env, tensor->data, bytes, lender);
    Blob *blob = blob_begin(env, bytes);
    gather(from, tensor, blob->data);
    return blob;
}

DLTensor dlpack_view(const Tensor *tensor, int64_t *strides)
{
    uint64_t stride = 1; /* a size of 0, or one that is not known yet, counts as 1 */
    for (int axis = tensor->rank - 1; axis >= 0; axis--) {
        strides[axis] = (int64_t)stride;
        stride *= (uint64_t)MAX(tensor->shape[axis], 1);
    }
    return (DLTensor){.data = tensor->data,
                      .device = {kDLCPU, 0},
                      .ndim = tensor->rank,
                      .dtype = dlpack_types[tensor->dtype],
                      .shape = (int64_t *)tensor->shape,
                      .strides = strides};
}
