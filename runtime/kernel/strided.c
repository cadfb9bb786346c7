#include "runtime/kernel/strided.h"

#include <string.h>

static inline void copy_each(char *to, int64_t to_step, const char *from, int64_t from_step, int64_t count,
                             size_t size)
{
    for (int64_t i = 0; i < count; i++)
        memcpy(to + i * to_step, from + i * from_step, size);
}

/* The steps count bytes. A constant size turns each memcpy into one move. */
static void copy_line(char *to, int64_t to_step, const char *from, int64_t from_step, int64_t count,
                      size_t size)
{
    if (to_step == (int64_t)size && from_step == to_step)
        memcpy(to, from, (size_t)count * size);
    else if (size == 1)
        copy_each(to, to_step, from, from_step, count, 1);
    else if (size == 2)
        copy_each(to, to_step, from, from_step, count, 2);
    else if (size == 4)
        copy_each(to, to_step, from, from_step, count, 4);
    else
        copy_each(to, to_step, from, from_step, count, 8);
}

typedef struct CopyAxis {
    int64_t size, to, from; /* the steps count bytes */
} CopyAxis;

/* The axes in the order of the destination, the innermost first, with contiguous ones merged. */
static int copy_axes(const StridedCopy *copy, CopyAxis axes[MAX_RANK])
{
    int64_t size = (int64_t)copy->element_size;
    int count = 0, merged = 0;
    axes[0] = (CopyAxis){1, size, size};
    for (int i = copy->rank - 1; i >= 0; i--) {
        if (copy->shape[i] == 1)
            continue;
        CopyAxis axis = {copy->shape[i], copy->to_strides[i] * size, copy->from_strides[i] * size};
        int at = count++;
        for (; at > 0 && axes[at - 1].to > axis.to; at--)
            axes[at] = axes[at - 1];
        axes[at] = axis;
    }
    for (int i = 1; i < count; i++) {
        CopyAxis *last = &axes[merged];
        if (axes[i].to == last->to * last->size && axes[i].from == last->from * last->size)
            last->size *= axes[i].size;
        else
            axes[++merged] = axes[i];
    }
    return merged + 1;
}

void strided_copy(const StridedCopy *copy, char *to, const char *from)
{
    for (int i = 0; i < copy->rank; i++)
        if (copy->shape[i] == 0)
            return;
    CopyAxis axes[MAX_RANK];
    int count = copy_axes(copy, axes);
    int64_t position[MAX_RANK] = {0};
    for (;;) {
        copy_line(to, axes[0].to, from, axes[0].from, axes[0].size, copy->element_size);
        int i = 1;
        for (; i < count && ++position[i] == axes[i].size; i++) {
            position[i] = 0;
            to -= axes[i].to * (axes[i].size - 1);
            from -= axes[i].from * (axes[i].size - 1);
        }
        if (i == count)
            return;
        to += axes[i].to;
        from += axes[i].from;
    }
}

void strided_copy_tensor(const Tensor *shape, void *to, const int64_t *to_strides, const void *from,
                         const int64_t *from_strides)
{
    if (tensor_count(shape) == 0)
        return;
    if (!to_strides && !from_strides) {
        memmove(to, from, dtype_bytes(shape->dtype, tensor_count(shape)));
        return;
    }
    StridedCopy copy = {.rank = shape->rank, .element_size = dtype_size(shape->dtype)};
    int64_t dense = 1;
    for (int i = shape->rank - 1; i >= 0; dense *= shape->shape[i--]) {
        copy.shape[i] = shape->shape[i];
        copy.to_strides[i] = to_strides ? to_strides[i] : dense;
        copy.from_strides[i] = from_strides ? from_strides[i] : dense;
    }
    strided_copy(&copy, to, from);
}

const char *strided_constant(ConstantBytes bytes, DType dtype, Dims shape, const Dim *strides, Dim offset,
                             StridedCopy *copy)
{
    int64_t first, dense = 1;
    if (!dim_as_int(offset, &first))
        return NULL;
    *copy = (StridedCopy){.rank = shape.count, .element_size = dtype_size(dtype)};
    for (int i = copy->rank - 1; i >= 0; i--) {
        if (!dim_as_int(shape.items[i], &copy->shape[i]) || !dim_as_int(strides[i], &copy->from_strides[i]))
            return NULL;
        copy->to_strides[i] = dense;
        if (__builtin_mul_overflow(dense, copy->shape[i], &dense) || dense == 0 ||
            (size_t)dense > MAX(bytes.size * (1 + dtype_is_packed(dtype)),
                                (size_t)MAX_KNOWN_ELEMENTS * MAX_KNOWN_ELEMENTS))
            return NULL;
    }
    return (const char *)bytes.data + first * (int64_t)copy->element_size;
}
