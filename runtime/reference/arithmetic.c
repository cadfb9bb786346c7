#include "runtime/reference/arithmetic.h"

#include "base/hash.h"
#include "runtime/reference/element.h"

#include <math.h>
#include <string.h>

bool reference_iota(const DecodedOp *op, ReferenceCall *call)
{
    (void)op;
    for (int64_t i = 0; i < call->result->shape[0]; i++)
        scalar_store(call->result->dtype, call->result->data, i, (Scalar){.i = i});
    return true;
}

bool reference_random_key(const DecodedOp *op, ReferenceCall *call)
{
    uint64_t seed = op->has_own_seed ? 0 : frozen_mix(0, call->seed);
    uint64_t key = frozen_mix(frozen_mix(seed, op->stream), call->draws++);
    scalar_store(I64, call->result->data, 0, (Scalar){.u = key});
    return true;
}

static Scalar pointwise_element(const DecodedOp *op, const ReferenceCall *call, const int64_t *offsets)
{
    const Tensor *operands = call->operands;
    DType dtype = operands[0].dtype;
    Scalar x = scalar_load(dtype, operands[0].data, offsets[0]);
    if (op->primitive == PRIM_CAST)
        return scalar_cast(x, dtype, call->result->dtype);
    if (op->operand_count == 1)
        return element_unary(op->primitive, dtype, x);
    int other = op->primitive == PRIM_WHERE && !element_is_true(dtype, x) ? 2 : 1;
    Scalar y = scalar_load(operands[other].dtype, operands[other].data, offsets[other]);
    return op->primitive == PRIM_WHERE ? y : element_binary(op->primitive, dtype, x, y);
}

bool reference_pointwise(const DecodedOp *op, ReferenceCall *call)
{
    Tensor *result = call->result;
    Odometer walk = odometer_over(result->shape, result->rank);
    for (int i = 0; i < op->operand_count; i++)
        odometer_broadcast(&walk, i, &call->operands[i], call->operands[i].rank);
    int64_t at = 0;
    do
        scalar_store(result->dtype, result->data, at++, pointwise_element(op, call, walk.offsets));
    while (odometer_next(&walk));
    return true;
}

/* A 4-bit weight that no kernel reads in place is widened here in every run, so it gets a loop of its own. */
static void unpack_floats(const Tensor *x, char *result)
{
    float pairs[UINT8_MAX + 1][2];
    for (int byte = 0; byte <= UINT8_MAX; byte++)
        for (int half = 0; half < 2; half++)
            pairs[byte][half] = (float)scalar_load(x->dtype, &(uint8_t){(uint8_t)byte}, half).i;
    const uint8_t *bytes = x->data;
    size_t count = (size_t)tensor_count(x), whole = count / 2;
    for (size_t i = 0; i < whole; i++)
        memcpy(result + i * sizeof *pairs, pairs[bytes[i]], sizeof *pairs);
    if (count % 2)
        memcpy(result + whole * sizeof *pairs, pairs[bytes[whole]], sizeof(float));
}

bool reference_cast(const DecodedOp *op, ReferenceCall *call)
{
    if (!dtype_is_packed(call->operands->dtype) || call->result->dtype != F32)
        return reference_pointwise(op, call);
    unpack_floats(call->operands, call->result->data);
    return true;
}

static Primitive combination_of(Primitive primitive)
{
    switch (primitive) {
    case PRIM_PROD:
    case PRIM_CUMPROD: return PRIM_MUL;
    case PRIM_REDUCE_MAX: return PRIM_MAXIMUM;
    case PRIM_REDUCE_MIN: return PRIM_MINIMUM;
    default: return PRIM_ADD;
    }
}

Scalar combine_box(Primitive combine, const Tensor *x, int64_t start, Odometer *box)
{
    Scalar total = element_identity(combine, x->dtype);
    if (odometer_is_empty(box))
        return total;
    do
        total =
            element_binary(combine, x->dtype, total, scalar_load(x->dtype, x->data, start + box->offsets[0]));
    while (odometer_next(box));
    return total;
}

bool reference_reduce(const DecodedOp *op, ReferenceCall *call)
{
    const Tensor *x = call->operands;
    int64_t strides[MAX_RANK];
    tensor_strides(x, strides);
    Odometer kept = {0}, reduced = {0};
    for (int axis = 0; axis < x->rank; axis++) {
        bool reduces = reduced.rank < op->axes.count && op->axes.items[reduced.rank] == axis;
        Odometer *walk = reduces ? &reduced : &kept;
        walk->shape[walk->rank] = x->shape[axis];
        walk->strides[0][walk->rank++] = strides[axis];
    }
    int64_t results = tensor_count(call->result), count = MAX(tensor_count(x) / results, 1);
    Scalar divisor = dtype_is_float(x->dtype) ? (Scalar){.f = (double)count} : (Scalar){.i = count};
    for (int64_t at = 0; at < results; at++, odometer_next(&kept)) {
        Scalar total = combine_box(combination_of(op->primitive), x, kept.offsets[0], &reduced);
        if (op->primitive == PRIM_MEAN)
            total = element_binary(PRIM_DIV, x->dtype, total, divisor);
        scalar_store(x->dtype, call->result->data, at, total);
    }
    return true;
}

/* The lines of a tensor along one axis. */
typedef struct AxisLines {
    int64_t count, length, step;
} AxisLines;

static AxisLines lines_along(const Tensor *x, int axis)
{
    int64_t step = count_between(x, axis + 1, x->rank);
    return (AxisLines){count_between(x, 0, axis) * step, x->shape[axis], step};
}

static int64_t line_start(AxisLines lines, int64_t line)
{
    return line / lines.step * lines.length * lines.step + line % lines.step;
}

/* a < b, where NaN is largest. */
static bool sorts_before(DType dtype, Scalar a, Scalar b)
{
    if (dtype_is_float(dtype) && isnan(b.f))
        return !isnan(a.f);
    return element_binary(PRIM_LESS, dtype, a, b).u;
}

bool reference_argmax(const DecodedOp *op, ReferenceCall *call)
{
    const Tensor *x = call->operands;
    AxisLines lines = lines_along(x, op->axis);
    for (int64_t line = 0; line < lines.count; line++) {
        Scalar largest = scalar_lowest(x->dtype), index = {.i = 0};
        for (int64_t i = 0, at = line_start(lines, line); i < lines.length; i++, at += lines.step) {
            Scalar element = scalar_load(x->dtype, x->data, at);
            if (sorts_before(x->dtype, largest, element)) {
                largest = element;
                index.i = i;
            }
        }
        scalar_store(call->result->dtype, call->result->data, line, index);
    }
    return true;
}

static void merge_runs(DType dtype, bool descending, const SortItem *from, SortItem *to, int64_t middle,
                       int64_t end)
{
    for (int64_t left = 0, right = middle, at = 0; at < end; at++) {
        bool takes_right = left == middle;
        if (!takes_right && right < end)
            takes_right = descending ? sorts_before(dtype, from[left].key, from[right].key)
                                     : sorts_before(dtype, from[right].key, from[left].key);
        to[at] = from[takes_right ? right++ : left++];
    }
}

/* A merge sort between the two halves of `items`. Gives the half that ends up sorted. */
static const SortItem *sort_items(DType dtype, bool descending, SortItem *items, int64_t count)
{
    SortItem *from = items, *to = items + count;
    for (int64_t run = 1; run < count; run *= 2) {
        for (int64_t at = 0; at < count; at += 2 * run)
            merge_runs(dtype, descending, from + at, to + at, MIN(run, count - at), MIN(2 * run, count - at));
        SortItem *merged = to;
        to = from;
        from = merged;
    }
    return from;
}

bool reference_argsort(const DecodedOp *op, ReferenceCall *call)
{
    const Tensor *x = call->operands;
    AxisLines lines = lines_along(x, op->axis);
    SortItem *items = call->scratch;
    for (int64_t line = 0; line < lines.count; line++) {
        int64_t start = line_start(lines, line);
        for (int64_t i = 0; i < lines.length; i++)
            items[i] = (SortItem){scalar_load(x->dtype, x->data, start + i * lines.step), {.i = i}};
        const SortItem *sorted = sort_items(x->dtype, op->descending, items, lines.length);
        for (int64_t i = 0; i < lines.length; i++)
            scalar_store(call->result->dtype, call->result->data, start + i * lines.step, sorted[i].index);
    }
    return true;
}

bool reference_scan(const DecodedOp *op, ReferenceCall *call)
{
    const Tensor *x = call->operands;
    AxisLines lines = lines_along(x, op->axis);
    Primitive combine = combination_of(op->primitive);
    for (int64_t line = 0; line < lines.count; line++) {
        Scalar total = element_identity(combine, x->dtype);
        for (int64_t i = 0, at = line_start(lines, line); i < lines.length; i++, at += lines.step) {
            total = element_binary(combine, x->dtype, total, scalar_load(x->dtype, x->data, at));
            scalar_store(x->dtype, call->result->data, at, total);
        }
    }
    return true;
}
