/* One function for each way in which an op changes a range. */
#include "ir/known/index_range.h"

#include "ir/known/known.h"
#include "ir/lists.h"
#include "ir/node.h"
#include "ir/slice.h"

enum {
    MOST_SCANNED = 1 << 16, /* elements of a constant */
    MOST_COMPARED = 8,      /* symbolic elements, each of which adds an operand to a min and a max */
};

const IndexRange *index_range_copy(Arena *arena, const IndexRange *range, int rank)
{
    if (!range)
        return NULL;
    IndexRange *copy = COPY_ARRAY(arena, IndexRange, range, 1);
    if (range->strides)
        copy->strides = COPY_ARRAY(arena, Dim, range->strides, rank);
    return copy;
}

static IndexRange *range_between(Graph *graph, Dim low, Dim high)
{
    IndexRange *range = NEW(builder_arena(graph), IndexRange);
    *range = (IndexRange){.low = low, .high = high};
    return range;
}

static Dim *zero_strides(Value x)
{
    Dim *strides = NEW_ARRAY(builder_arena(x->graph), Dim, rank_of(x));
    for (int i = 0; i < rank_of(x); i++)
        strides[i] = dim_const(x->graph, 0);
    return strides;
}

/* 1 or -1, or 0 if the sign depends on the sizes. */
static int sign_of(Graph *graph, Dim dim)
{
    if (facts_prove(graph->facts, pred_at_least(dim, 0)))
        return 1;
    return facts_prove(graph->facts, pred_at_least(dim_neg(dim), 0)) ? -1 : 0;
}

static const IndexRange *affine_range(Value x, Dim first, const Dim *strides)
{
    IndexRange *range = range_between(x->graph, first, first);
    range->first = first;
    range->strides = strides;
    for (int i = 0; i < rank_of(x); i++) {
        if (dim_is(strides[i], 0))
            continue;
        int sign = sign_of(x->graph, strides[i]);
        if (sign == 0)
            return NULL;
        Dim *end = sign > 0 ? &range->high : &range->low;
        *end = dim_add(*end, dim_mul(strides[i], dim_add_int(x->type.dims[i], -1)));
    }
    return range;
}

/* The range of every `stride`th element of a constant, from `start` on. If that is all of them, it also finds
 * out whether they are an affine function of their position. */
static const IndexRange *scan_constant(Value x, const Tensor *shape, int64_t start, int64_t stride)
{
    int64_t count = tensor_count(shape), offsets[MAX_RANK], deltas[MAX_RANK] = {0};
    int64_t first = scalar_load(shape->dtype, x->known.bytes, start).i, low = first, high = first;
    bool regular = stride == 1;
    tensor_strides(shape, offsets);
    for (int i = 0; regular && i < shape->rank; i++)
        if (shape->shape[i] > 1)
            regular = !__builtin_sub_overflow(scalar_load(shape->dtype, x->known.bytes, offsets[i]).i, first,
                                              &deltas[i]) &&
                      deltas[i] > INT32_MIN && deltas[i] < INT32_MAX;
    for (int64_t at = start; at < count; at += stride) {
        int64_t element = scalar_load(shape->dtype, x->known.bytes, at).i, distance = 0, actual;
        low = MIN(low, element);
        high = MAX(high, element);
        for (int i = 0; regular && i < shape->rank; i++)
            distance += at / offsets[i] % shape->shape[i] * deltas[i];
        regular = regular && !__builtin_sub_overflow(element, first, &actual) && actual == distance;
    }
    IndexRange *range = range_between(x->graph, dim_const(x->graph, low), dim_const(x->graph, high));
    range->first = dim_const(x->graph, first);
    range->strides = regular ? dims_from_ints(x->graph, (Ints){deltas, shape->rank}).items : NULL;
    return range;
}

static const IndexRange *range_of_elements(Value x, int64_t start, int64_t stride)
{
    Tensor shape;
    Dims elements;
    if (!dtype_holds_sizes(dtype_of(x)))
        return NULL;
    if (x->known.filled)
        return affine_range(x, dim_const(x->graph, scalar_load(dtype_of(x), x->known.bytes, 0).i),
                            zero_strides(x));
    if (!type_is_static(x->type, &shape) || tensor_count(&shape) == 0 || tensor_count(&shape) > MOST_SCANNED)
        return NULL;
    if (x->known.bytes)
        return scan_constant(x, &shape, start, stride);
    if (!known_dims(x, &elements) || elements.count > MOST_COMPARED * stride)
        return NULL;
    if (elements.count == 1)
        return affine_range(x, elements.items[0], zero_strides(x));
    IndexRange *range = range_between(x->graph, elements.items[start], elements.items[start]);
    for (int64_t i = start + stride; i < elements.count; i += stride)
        *range = (IndexRange){.low = dim_min(range->low, elements.items[i]),
                              .high = dim_max(range->high, elements.items[i])};
    return range;
}

const IndexRange *index_range_of(Value x)
{
    return x->known.range ? x->known.range : range_of_elements(x, 0, 1);
}

const IndexRange *coordinate_range_of(Value index, int coordinate)
{
    int64_t count = 0;
    dim_as_int(dim_of(index, -1), &count);
    if (count == 1)
        return index_range_of(index);
    const Node *node = index->node;
    if (node->op->primitive != PRIM_CONCAT || attr_int(node, "axis") != rank_of(index) - 1 ||
        node->operand_count != count)
        return range_of_elements(index, coordinate, count);
    for (int i = 0; i < count; i++)
        if (!dim_is(dim_of(node->operands[i], -1), 1))
            return NULL;
    return index_range_of(node->operands[coordinate]);
}

/* The strides of x once it is broadcast to the shape of `to`; NULL where that depends on the sizes. */
static Dim *broadcast_strides(Value x, const IndexRange *range, Value to)
{
    if (!range->strides)
        return NULL;
    Dim *strides = zero_strides(to);
    for (int i = 0, j = rank_of(to) - rank_of(x); i < rank_of(x); i++, j++) {
        if (dim_is(range->strides[i], 0) || dim_is(x->type.dims[i], 1))
            continue;
        if (!facts_equal(x->graph->facts, x->type.dims[i], to->type.dims[j]))
            return NULL;
        strides[j] = range->strides[i];
    }
    return strides;
}

/* The same elements in another arrangement. */
static const IndexRange *rearranged(Value to, const IndexRange *range, const Dim *strides)
{
    IndexRange *result = range_between(to->graph, range->low, range->high);
    result->first = range->first;
    result->strides = strides;
    return result;
}

/* Strides survive a reshape that only adds or drops axes of size 1. */
static Dim *reshaped_strides(Value x, const IndexRange *range, Value to)
{
    if (!range->strides)
        return NULL;
    Dim *strides = zero_strides(to);
    for (int i = 0, j = 0;; i++, j++) {
        while (i < rank_of(x) && dim_is(x->type.dims[i], 1))
            i++;
        while (j < rank_of(to) && dim_is(to->type.dims[j], 1))
            j++;
        if (i == rank_of(x) || j == rank_of(to))
            return i == rank_of(x) && j == rank_of(to) ? strides : NULL;
        if (!facts_equal(x->graph->facts, x->type.dims[i], to->type.dims[j]))
            return NULL;
        strides[j] = range->strides[i];
    }
}

static Dim *permuted_strides(const Node *node, const IndexRange *range)
{
    if (!range->strides)
        return NULL;
    Dim *strides = zero_strides(node->results[0]);
    Ints perm = attr_ints(node, "perm");
    for (int i = 0; i < perm.count; i++)
        strides[i] = range->strides[perm.items[i]];
    return strides;
}

static const IndexRange *range_of_slice(const Node *node, const IndexRange *range)
{
    Value y = node->results[0];
    if (!range->strides)
        return NULL;
    SliceWindow windows[MAX_RANK];
    slice_windows(node, windows);
    Dim first = range->first, *strides = zero_strides(y);
    for (int i = 0; i < rank_of(y); i++) {
        first = dim_add(first, dim_mul(windows[i].start, range->strides[i]));
        strides[i] = dim_mul_int(range->strides[i], windows[i].step);
    }
    return affine_range(y, first, strides);
}

static const IndexRange *scaled(Value x, const IndexRange *range, Dim factor)
{
    int sign = sign_of(x->graph, factor);
    if (sign == 0)
        return NULL;
    IndexRange *result = range_between(x->graph, dim_mul(sign > 0 ? range->low : range->high, factor),
                                       dim_mul(sign > 0 ? range->high : range->low, factor));
    if (range->strides) {
        Dim *strides = zero_strides(x);
        for (int i = 0; i < rank_of(x); i++)
            strides[i] = dim_mul(range->strides[i], factor);
        result->first = dim_mul(range->first, factor);
        result->strides = strides;
    }
    return result;
}

typedef enum Slope { LEVEL, RISING, FALLING, UNEVEN } Slope;

/* How x changes along an axis, counted from the end. */
static Slope slope(Value x, const IndexRange *range, int from_end)
{
    int axis = rank_of(x) - from_end;
    if (axis < 0 || dim_is(x->type.dims[axis], 1) || range->low == range->high)
        return LEVEL;
    if (!range->strides)
        return UNEVEN;
    if (dim_is(range->strides[axis], 0))
        return LEVEL;
    int sign = sign_of(x->graph, range->strides[axis]);
    return sign > 0 ? RISING : sign < 0 ? FALLING : UNEVEN;
}

static const IndexRange *range_of_sum(const Node *node, const IndexRange *a, const IndexRange *b)
{
    Value left = node->operands[0], right = node->operands[1], y = node->results[0];
    Dim *strides = broadcast_strides(left, a, y), *other = broadcast_strides(right, b, y);
    if (strides && other) {
        for (int i = 0; i < rank_of(y); i++)
            strides[i] = dim_add(strides[i], other[i]);
        return affine_range(y, dim_add(a->first, b->first), strides);
    }
    /* The sum of the two maxima occurs only if they lie at one position. They do if, on each axis, one
     * operand is level or both slope the same way. The same holds for the minima. */
    for (int i = 1; i <= rank_of(y); i++) {
        Slope first = slope(left, a, i), second = slope(right, b, i);
        if (first != LEVEL && second != LEVEL && (first != second || first == UNEVEN))
            return NULL;
    }
    return range_between(y->graph, dim_add(a->low, b->low), dim_add(a->high, b->high));
}

/* x combined with one number by a monotonic op, which takes the ends of a range to the ends of the next. */
static const IndexRange *range_of_monotonic(const Node *node, Value x, const IndexRange *range, Dim number)
{
    Graph *graph = node->graph;
    Value y = node->results[0];
    int64_t divisor;
    switch (node->op->primitive) {
    case PRIM_MUL: return scaled(y, rearranged(y, range, broadcast_strides(x, range, y)), number);
    case PRIM_MAXIMUM: return range_between(graph, dim_max(range->low, number), dim_max(range->high, number));
    case PRIM_MINIMUM: return range_between(graph, dim_min(range->low, number), dim_min(range->high, number));
    default:
        if (x != node->operands[0] || !dim_as_int(number, &divisor) || divisor < 1 ||
            sign_of(graph, range->low) <= 0)
            return NULL;
        return range_between(graph, dim_floordiv(range->low, number), dim_floordiv(range->high, number));
    }
}

static const IndexRange *range_of_binary(const Node *node, const IndexRange *a)
{
    Value right = node->operands[1];
    const IndexRange *b = index_range_of(right);
    if (b && node->op->primitive == PRIM_SUB)
        b = scaled(right, b, dim_const(node->graph, -1));
    if (!b)
        return NULL;
    if (node->op->primitive == PRIM_ADD || node->op->primitive == PRIM_SUB)
        return range_of_sum(node, a, b);
    if (b->low == b->high)
        return range_of_monotonic(node, node->operands[0], a, b->low);
    return a->low == a->high ? range_of_monotonic(node, right, b, a->low) : NULL;
}

static const IndexRange *range_of_where(const Node *node)
{
    Scalar condition;
    if (!known_uniform(node->operands[0], &condition))
        return NULL;
    Value x = node->operands[condition.u ? 1 : 2], y = node->results[0];
    const IndexRange *range = index_range_of(x);
    return range ? rearranged(y, range, broadcast_strides(x, range, y)) : NULL;
}

/* The running total of one repeated number k is k, 2*k, 3*k and so on. */
static const IndexRange *range_of_cumsum(const Node *node, const IndexRange *range)
{
    if (range->low != range->high)
        return NULL;
    Dim *strides = zero_strides(node->results[0]);
    strides[attr_int(node, "axis")] = range->low;
    return affine_range(node->results[0], range->low, strides);
}

static const IndexRange *range_of_result(const Node *primitive)
{
    Graph *graph = primitive->graph;
    Value y = primitive->results[0];
    Primitive kind = primitive->op->primitive;
    if (kind == PRIM_IOTA)
        return affine_range(y, dim_const(graph, 0), dims_from_ints(graph, INTS(1)).items);
    if (kind == PRIM_WHERE)
        return range_of_where(primitive);
    Value x = primitive->operands[0];
    const IndexRange *range = index_range_of(x);
    if (!range)
        return NULL;
    switch (kind) {
    case PRIM_CAST: return range;
    case PRIM_NEG: return scaled(y, range, dim_const(graph, -1));
    case PRIM_RESHAPE: return rearranged(y, range, reshaped_strides(x, range, y));
    case PRIM_EXPAND: return rearranged(y, range, broadcast_strides(x, range, y));
    case PRIM_TRANSPOSE: return rearranged(y, range, permuted_strides(primitive, range));
    case PRIM_SLICE: return range_of_slice(primitive, range);
    case PRIM_CUMSUM: return range_of_cumsum(primitive, range);
    case PRIM_ADD:
    case PRIM_SUB:
    case PRIM_MUL:
    case PRIM_DIV:
    case PRIM_MAXIMUM:
    case PRIM_MINIMUM: return range_of_binary(primitive, range);
    default: return NULL;
    }
}

static bool fits_at(const IndexRange *range, DType dtype, int64_t size)
{
    int64_t least = scalar_lowest(dtype).i, most = scalar_highest(dtype).i;
    return dim_fits_at(range->low, size, least, most) && dim_fits_at(range->high, size, least, most);
}

/* Indices are taken not to wrap, unless they do so already at a small size, as a hash of positions does. */
const IndexRange *index_range_infer(const Node *primitive)
{
    enum { USUAL_SIZE = 1024 };
    DType dtype = dtype_of(primitive->results[0]);
    const IndexRange *range = dtype_holds_sizes(dtype) ? range_of_result(primitive) : NULL;
    if (!range || !fits_at(range, dtype, SMALL_SIZE))
        return NULL;
    IndexRange *result = COPY_ARRAY(builder_arena(primitive->graph), IndexRange, range, 1);
    result->may_wrap = !fits_at(range, dtype, USUAL_SIZE);
    for (int i = 0; i < primitive->operand_count; i++) {
        const IndexRange *source = primitive->operands[i] ? primitive->operands[i]->known.range : NULL;
        result->may_wrap |= source && source->may_wrap;
    }
    return result;
}

Truth index_range_compare(const Node *comparison)
{
    Facts *facts = comparison->graph->facts;
    const IndexRange *a = index_range_of(comparison->operands[0]);
    const IndexRange *b = a ? index_range_of(comparison->operands[1]) : NULL;
    if (!b || a->may_wrap || b->may_wrap)
        return TRUTH_UNKNOWN;
    bool strict = comparison->op->primitive == PRIM_LESS;
    if (facts_prove(facts, strict ? pred_lt(a->high, b->low) : pred_le(a->high, b->low)))
        return TRUTH_TRUE;
    return facts_prove(facts, strict ? pred_ge(a->low, b->high) : pred_gt(a->low, b->high)) ? TRUTH_FALSE
                                                                                            : TRUTH_UNKNOWN;
}
