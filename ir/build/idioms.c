#include "ir/build/idioms.h"

#include <math.h>

Value Lowest(Graph *graph, DType dtype)
{
    return ConstantFilled(graph, type_with(dtype, NO_DIMS), scalar_lowest(dtype));
}

Value IotaAs(Graph *graph, DType dtype, Dim size)
{
    return Cast(Iota(graph, size), dtype);
}

Value Positions(Value x, int axis)
{
    return Along(Iota(x->graph, dim_of(x, axis)), rank_of(x), axis);
}

Value Numbered(Graph *graph, Dims shape)
{
    return Reshape(Iota(graph, dim_product(graph->pool, shape)), shape);
}

Value Take(Value x, int axis, Dim start, Dim count)
{
    Dim end = dim_add(start, count);
    require(x->graph, pred_le(end, dim_of(x, axis)),
            "the axis must hold the elements that are taken from it");
    if (dim_is(start, 0) && facts_equal(x->graph->facts, end, dim_of(x, axis)))
        return x;
    return Slice(x, axis, start, end, 1);
}

Value Pick(Value x, int axis, int64_t position)
{
    return RemoveAxis(Take(x, axis, dim_const(x->graph, position), dim_const(x->graph, 1)), axis);
}

/* A loop over an empty axis makes no trip, but its body still needs types. */
Value PickAt(Value x, int axis, Dim position)
{
    Graph *graph = x->graph;
    if (!facts_prove(graph->facts, pred_is(dim_of(x, axis), 0)))
        return RemoveAxis(Slice(x, axis, position, dim_add_int(position, 1), 1), axis);
    Dims others = dims_join(graph, dims_between(x, 0, axis), dims_between(x, axis + 1, rank_of(x)));
    return Full(graph, dtype_of(x), others, 0);
}

Value Flattened(Value x)
{
    return Reshape(x, DIMS(element_count(x)));
}

Dims dims_filled(Graph *graph, int count, int64_t value)
{
    Dim *items = NEW_ARRAY(builder_arena(graph), Dim, count);
    for (int i = 0; i < count; i++)
        items[i] = dim_const(graph, value);
    return (Dims){items, count};
}

Dim exact_quotient(Graph *graph, Dim size, Dim divisor, const char *reason)
{
    require(graph, pred_is(require_remainder(graph, size, divisor), 0), reason);
    return dim_floordiv(size, divisor);
}

Value PadAxis(Value x, Value fill, int axis, Dim low, Dim high)
{
    if (dim_is(low, 0) && dim_is(high, 0))
        return x;
    Graph *graph = x->graph;
    Dims none = dims_filled(graph, rank_of(x), 0);
    return Pad(x, fill, dims_replace(graph, none, axis, low), dims_replace(graph, none, axis, high));
}

Value Resized(Value x, int axis, Dim size)
{
    Dim zero = dim_const(x->graph, 0), growth = dim_sub(size, dim_of(x, axis));
    int64_t known;
    if (dim_as_int(growth, &known) && known <= 0)
        return known ? Take(x, axis, zero, size) : x;
    return PadAxis(x, Like(x, 0), axis, zero, growth);
}

Value ReshapeAxes(Value x, int begin, int end, Dims dims)
{
    Dims head = dims_join(x->graph, dims_between(x, 0, begin), dims);
    return Reshape(x, dims_join(x->graph, head, dims_between(x, end, rank_of(x))));
}

Value SplitAxis(Value x, int axis, Dim outer)
{
    Dim inner = exact_quotient(x->graph, dim_of(x, axis), outer, "the axis must split evenly");
    return ReshapeAxes(x, axis, axis + 1, DIMS(outer, inner));
}

Value MergeAxes(Value x, int begin, int end)
{
    return ReshapeAxes(x, begin, end, DIMS(dim_product(x->graph->pool, dims_between(x, begin, end))));
}

Value Root(Value x, double degree)
{
    Value zero = IsZero(x), safe = Where(zero, Like(x, 1), x);
    Value root = degree == 2 ? Sqrt(safe) : Pow(safe, Like(x, 1 / degree));
    return Where(zero, Like(x, degree > 0 ? 0 : INFINITY), root);
}

Value Saturated(Value x, DType to)
{
    double low = scalar_cast(scalar_lowest(to), to, F64).f, high = scalar_cast(scalar_highest(to), to, F64).f;
    return Cast(AtMost(AtLeast(x, low), high), to);
}

Value FloorMod(Value a, Value b)
{
    return Op("mod", VALUES(a, b), NO_ATTRS);
}

Value GatherElements(Value x, Value index, int axis)
{
    return Op("gather_elements", VALUES(x, index), ATTRS(A_INT("axis", axis)));
}

Dim same_padding(Dim size, Dim span, Dim stride)
{
    Dim last_start = dim_mul(dim_add_int(dim_ceildiv(size, stride), -1), stride);
    return dim_sub(dim_add(last_start, span), size);
}
