#include "runtime/reference/odometer.h"

#include <string.h>

Odometer odometer_over(const int64_t *shape, int rank)
{
    Odometer walk = {.rank = rank};
    for (int axis = 0; axis < rank; axis++)
        walk.shape[axis] = shape[axis];
    return walk;
}

void odometer_broadcast(Odometer *walk, int which, const Tensor *tensor, int axes)
{
    int64_t strides[MAX_RANK];
    tensor_strides(tensor, strides);
    for (int axis = 0; axis < axes; axis++)
        walk->strides[which][walk->rank - axes + axis] = tensor->shape[axis] == 1 ? 0 : strides[axis];
}

bool odometer_is_empty(const Odometer *walk)
{
    for (int axis = 0; axis < walk->rank; axis++)
        if (walk->shape[axis] == 0)
            return true;
    return false;
}

int64_t count_between(const Tensor *tensor, int begin, int end)
{
    int64_t count = 1;
    for (int axis = begin; axis < end; axis++)
        count *= tensor->shape[axis];
    return count;
}

void copy_elements(const Tensor *to, int64_t to_index, const Tensor *from, int64_t from_index, int64_t count)
{
    if (count == 0)
        return;
    if (dtype_is_packed(to->dtype)) {
        for (int64_t i = 0; i < count; i++)
            scalar_store(to->dtype, to->data, to_index + i,
                         scalar_load(to->dtype, from->data, from_index + i));
        return;
    }
    int64_t size = (int64_t)dtype_size(to->dtype);
    char *destination = (char *)to->data + to_index * size;
    const char *source = (const char *)from->data + from_index * size;
    if (to->dtype == BOOL)
        for (int64_t i = 0; i < count; i++)
            destination[i] = (char)(source[i] != 0);
    else if (count * size == 4)
        memcpy(destination, source, 4);
    else
        memmove(destination, source, (size_t)(count * size));
}

IndexSpan span_inside(WideInt start, WideInt step, int64_t count, WideInt size)
{
    WideInt first = start < 0 ? (step - 1 - start) / step : 0;
    WideInt end = start + (count - 1) * step < size ? count : (size - start + step - 1) / step;
    return first < end ? (IndexSpan){(int64_t)first, (int64_t)(end - first)} : (IndexSpan){0, 0};
}
