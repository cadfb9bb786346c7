#include "runtime/kernel/strided.h"

#include <stdlib.h>
#include <string.h>

enum {
    SHORT_LINE = 8, /* of elements: a loop over fewer costs more to start than to run */
    BLOCK = 64,     /* the side of a square whose cache lines are all used before they are evicted */
};

typedef struct CopyAxis {
    int64_t size, to, from; /* the steps count bytes */
} CopyAxis;

static inline void copy_each(char *to, const char *from, CopyAxis line, size_t size)
{
    _Pragma("GCC unroll 4") for (int64_t i = 0; i < line.size; i++)
        memcpy(to + i * line.to, from + i * line.from, size);
}

/* Repeats one element, by doubling what is there already. */
static void fill_line(char *to, const char *element, size_t bytes, size_t size)
{
    memcpy(to, element, size);
    for (size_t done = size; done < bytes; done *= 2)
        memcpy(to + done, to, MIN(done, bytes - done));
}

/* A constant size turns each memcpy into one move. */
static void copy_line(char *to, const char *from, CopyAxis line, size_t size)
{
    if (line.to == (int64_t)size && line.from == line.to)
        memcpy(to, from, (size_t)line.size * size);
    else if (line.to == (int64_t)size && line.from == 0 && line.size >= BLOCK)
        fill_line(to, from, (size_t)line.size * size, size);
    else if (size == 1)
        copy_each(to, from, line, 1);
    else if (size == 2)
        copy_each(to, from, line, 2);
    else if (size == 4)
        copy_each(to, from, line, 4);
    else
        copy_each(to, from, line, 8);
}

typedef uint32_t Quad __attribute__((vector_size(16)));

/* Transposes 4 by 4 elements of 4 bytes in registers. */
static inline void transpose_square(char *to, int64_t to_step, const char *from, int64_t from_step)
{
    Quad a, b, c, d;
    memcpy(&a, from, sizeof a);
    memcpy(&b, from + from_step, sizeof b);
    memcpy(&c, from + 2 * from_step, sizeof c);
    memcpy(&d, from + 3 * from_step, sizeof d);
    Quad ab = __builtin_shufflevector(a, b, 0, 4, 1, 5), cd = __builtin_shufflevector(c, d, 0, 4, 1, 5);
    memcpy(to, (Quad[]){__builtin_shufflevector(ab, cd, 0, 1, 4, 5)}, sizeof a);
    memcpy(to + to_step, (Quad[]){__builtin_shufflevector(ab, cd, 2, 3, 6, 7)}, sizeof a);
    ab = __builtin_shufflevector(a, b, 2, 6, 3, 7), cd = __builtin_shufflevector(c, d, 2, 6, 3, 7);
    memcpy(to + 2 * to_step, (Quad[]){__builtin_shufflevector(ab, cd, 0, 1, 4, 5)}, sizeof a);
    memcpy(to + 3 * to_step, (Quad[]){__builtin_shufflevector(ab, cd, 2, 3, 6, 7)}, sizeof a);
}

/* The last square of each side overlaps the one before it. */
static void copy_block(char *to, const char *from, CopyAxis inner, CopyAxis outer, size_t size)
{
    if (size == 4 && inner.to == 4 && outer.from == 4 && inner.size >= 4 && outer.size >= 4) {
        for (int64_t i = 0; i < outer.size; i += 4) {
            for (int64_t k = 0, row = MIN(i, outer.size - 4); k < inner.size; k += 4) {
                int64_t column = MIN(k, inner.size - 4);
                transpose_square(to + row * outer.to + 4 * column, outer.to,
                                 from + column * inner.from + 4 * row, inner.from);
            }
        }
        return;
    }
    CopyAxis line = inner.size < SHORT_LINE && outer.size > inner.size ? outer : inner;
    CopyAxis across = inner.size < SHORT_LINE && outer.size > inner.size ? inner : outer;
    for (int64_t i = 0; i < across.size; i++)
        copy_line(to + i * across.to, from + i * across.from, line, size);
}

/* A plane that is transposed, or whose lines are short, goes in blocks. */
static void copy_plane(char *to, const char *from, CopyAxis inner, CopyAxis outer, size_t size)
{
    bool in_blocks = inner.size < SHORT_LINE || (outer.from && llabs(outer.from) < llabs(inner.from));
    int64_t rows = in_blocks ? BLOCK * BLOCK / MIN(inner.size, BLOCK) : outer.size;
    int64_t columns = in_blocks ? BLOCK * BLOCK / MIN(outer.size, BLOCK) : inner.size;
    for (int64_t row = 0; row < outer.size; row += rows)
        for (int64_t column = 0; column < inner.size; column += columns)
            copy_block(to + row * outer.to + column * inner.to, from + row * outer.from + column * inner.from,
                       (CopyAxis){MIN(columns, inner.size - column), inner.to, inner.from},
                       (CopyAxis){MIN(rows, outer.size - row), outer.to, outer.from}, size);
}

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

/* Makes the second axis the one along which the source is densest, if the first is not. */
static void choose_plane(CopyAxis *axes, int count)
{
    int densest = 0;
    for (int i = 1; i < count; i++)
        densest = axes[i].from && llabs(axes[i].from) < llabs(axes[densest].from) ? i : densest;
    CopyAxis second = axes[MAX(densest, 1)];
    for (int i = densest; i > 1; i--)
        axes[i] = axes[i - 1];
    axes[1] = second;
}

void strided_copy(const StridedCopy *copy, char *to, const char *from)
{
    for (int i = 0; i < copy->rank; i++)
        if (copy->shape[i] == 0)
            return;
    CopyAxis axes[MAX_RANK];
    int count = copy_axes(copy, axes);
    if (count == 1) {
        copy_line(to, from, axes[0], copy->element_size);
        return;
    }
    choose_plane(axes, count);
    int64_t position[MAX_RANK] = {0};
    for (;;) {
        copy_plane(to, from, axes[0], axes[1], copy->element_size);
        int i = 2;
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
