#include "frontend/dynamic/patterns.h"

#include <math.h>
#include <string.h>

/* A constant as [outer, size, inner], around one axis. */
typedef struct Rows {
    Tensor tensor;
    int axis;
    int64_t outer, size, inner;
} Rows;

static bool as_rows(Value x, int axis, Rows *rows)
{
    if (x->known.filled || dtype_is_packed(dtype_of(x)) || !type_is_static(x->type, &rows->tensor) ||
        !tensor_count(&rows->tensor))
        return false;
    rows->tensor.data = (void *)x->known.bytes;
    rows->axis = axis;
    rows->size = rows->tensor.shape[axis];
    rows->inner = 1;
    for (int i = axis + 1; i < rank_of(x); i++)
        rows->inner *= rows->tensor.shape[i];
    rows->outer = tensor_count(&rows->tensor) / rows->size / rows->inner;
    return true;
}

static double number_at(const Tensor *tensor, int64_t index)
{
    return scalar_cast(scalar_load(tensor->dtype, tensor->data, index), tensor->dtype, F64).f;
}

static bool same_elements(const Tensor *tensor, int64_t a, int64_t b)
{
    size_t size = dtype_size(tensor->dtype);
    const char *bytes = tensor->data;
    return memcmp(bytes + (size_t)a * size, bytes + (size_t)b * size, size) == 0;
}

static Tensor new_slice(Arena *arena, const Rows *rows)
{
    Tensor slice = rows->tensor;
    slice.shape[rows->axis] = 1;
    slice.data = arena_alloc(arena, (size_t)(rows->outer * rows->inner), dtype_size(slice.dtype));
    return slice;
}

/* The place in the constant of element `i` of slice `at`. */
static int64_t place_of(const Rows *rows, int64_t at, int64_t i)
{
    return (i / rows->inner * rows->size + at) * rows->inner + i % rows->inner;
}

static Tensor first_slice(Arena *arena, const Rows *rows)
{
    Tensor slice = new_slice(arena, rows);
    for (int64_t i = 0; i < rows->outer * rows->inner; i++)
        scalar_store(slice.dtype, slice.data, i,
                     scalar_load(slice.dtype, rows->tensor.data, place_of(rows, 0, i)));
    return slice;
}

static bool is_uniform(const Tensor *tensor)
{
    for (int64_t i = tensor_count(tensor) - 1; i > 0; i--)
        if (!same_elements(tensor, 0, i))
            return false;
    return true;
}

static Value first_element(Graph *graph, const Tensor *tensor)
{
    return Constant(graph, &(Tensor){.dtype = tensor->dtype, .data = tensor->data});
}

Value repeated_to(Thaw *thaw, Value x, int axis, Dim dim)
{
    Graph *graph = x->graph;
    Dims shape = dims_replace(graph, shape_of(x), axis, dim);
    Rows rows;
    if (x->known.filled)
        return ConstantFilled(graph, type_with(dtype_of(x), shape),
                              scalar_load(dtype_of(x), x->known.bytes, 0));
    if (!as_rows(x, axis, &rows))
        return NULL;
    for (int64_t i = 0; i < rows.outer * rows.inner; i++)
        for (int64_t at = 1; at < rows.size; at++)
            if (!same_elements(&rows.tensor, place_of(&rows, 0, i), place_of(&rows, at, i)))
                return NULL;
    Tensor slice = first_slice(thaw->arena, &rows);
    return Expand(is_uniform(&slice) ? first_element(graph, &slice) : Constant(graph, &slice), shape);
}

Dim thawed_offset(const Thaw *thaw, int64_t offset, Dim length)
{
    for (int i = 0; offset > 2 && !thaw->stride && i < thaw->frozen.freed.count; i++) {
        FreedSymbol freed = thaw->frozen.freed.items[i];
        if (freed.size == offset && !freed.is_batch && !mentions_symbol(length, freed.symbol))
            return freed.symbol;
    }
    return dim_like(length, offset);
}

bool is_frozen_stride(Thaw *thaw, double step)
{
    return thaw->stride && step == (double)frozen_size(&thaw->frozen, thaw->stride);
}

static Value first_of_range(Thaw *thaw, Value like, const Tensor *firsts, Dim length)
{
    if (!is_uniform(firsts))
        return Constant(like->graph, firsts);
    double first = number_at(firsts, 0);
    bool is_size = first == floor(first) && fabs(first) < (double)MAX_TENSOR_BYTES;
    Dim offset = is_size ? thawed_offset(thaw, (int64_t)first, length) : NULL;
    return offset && !dim_is_constant(offset) ? DimLike(like, offset) : first_element(like->graph, firsts);
}

static Value step_of_range(Thaw *thaw, Value like, const Tensor *steps)
{
    if (!is_uniform(steps))
        return Constant(like->graph, steps);
    return is_frozen_stride(thaw, number_at(steps, 0)) ? DimLike(like, thaw->stride)
                                                       : first_element(like->graph, steps);
}

/* A fraction as a step, as linspace gives, or a negative one, as a flip does, depends on the size. Any two
 * slices make a range, so of two only the steps 0 and 1 and the stride of an index count. */
static bool is_step(Thaw *thaw, const Rows *rows, double step)
{
    if (!(step >= 0 && step < (double)MAX_TENSOR_BYTES) || step != floor(step))
        return false;
    return rows->size > 2 || step <= 1 || is_frozen_stride(thaw, step);
}

Value counted_to(Thaw *thaw, Value x, int axis, Dim dim)
{
    Rows rows;
    if (dtype_of(x) == BOOL || !as_rows(x, axis, &rows) || rows.size < 2)
        return NULL;
    Tensor steps = new_slice(thaw->arena, &rows);
    for (int64_t i = 0; i < rows.outer * rows.inner; i++) {
        double first = number_at(&rows.tensor, place_of(&rows, 0, i));
        double step = number_at(&rows.tensor, place_of(&rows, 1, i)) - first;
        if (!is_step(thaw, &rows, step))
            return NULL;
        for (int64_t at = 2; at < rows.size; at++)
            if (number_at(&rows.tensor, place_of(&rows, at, i)) != first + step * (double)at)
                return NULL;
        scalar_store(steps.dtype, steps.data, i, scalar_cast((Scalar){.f = step}, F64, steps.dtype));
    }
    Tensor firsts = first_slice(thaw->arena, &rows);
    Value range = Along(Cast(Iota(x->graph, dim), dtype_of(x)), rank_of(x), axis);
    if (!is_uniform(&steps) || number_at(&steps, 0) != 1)
        range = Mul(range, step_of_range(thaw, x, &steps));
    if (!is_uniform(&firsts) || number_at(&firsts, 0) != 0)
        range = Add(range, first_of_range(thaw, x, &firsts, dim));
    return Expand(range, dims_replace(x->graph, shape_of(x), axis, dim));
}

/* x[..., i, j] is one number where j <= i + diagonal, and another elsewhere. */
Value triangle_formula(Thaw *thaw, Value x)
{
    Rows rows;
    if (rank_of(x) < 2 || !as_rows(x, rank_of(x) - 2, &rows) || rows.size < 3 || rows.inner < 3)
        return NULL;
    const Tensor *tensor = &rows.tensor;
    int64_t below = (rows.size - 1) * rows.inner, above = rows.inner - 1, diagonal = -1;
    while (diagonal + 1 < rows.inner && same_elements(tensor, diagonal + 1, below))
        diagonal++;
    if (same_elements(tensor, below, above))
        return NULL;
    for (int64_t at = tensor_count(tensor) - 1; at >= 0; at--) {
        int64_t i = at / rows.inner % rows.size, j = at % rows.inner;
        if (!same_elements(tensor, at, j <= i + diagonal ? below : above))
            return NULL;
    }
    Graph *graph = x->graph;
    Value sides[2];
    for (int side = 0; side < 2; side++) {
        char *element = (char *)tensor->data + (size_t)(side ? above : below) * dtype_size(tensor->dtype);
        sides[side] = Constant(graph, &(Tensor){.dtype = tensor->dtype, .data = element});
    }
    Value ends = Add(InsertAxis(Iota(graph, dim_of(x, -2)), 1),
                     DimScalar(graph, thawed_offset(thaw, diagonal, dim_of(x, -2))));
    Value is_below = LessEqual(Iota(graph, dim_of(x, -1)), ends);
    if (tensor->dtype == BOOL)
        return Expand(number_at(tensor, below) != 0 ? is_below : Not(is_below), shape_of(x));
    return Expand(Where(is_below, sides[0], sides[1]), shape_of(x));
}
