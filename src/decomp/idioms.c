/* Short-hands that many rules share. */
#include "decomp/idioms.h"

#include <inttypes.h>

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

Value PadAxis(Value x, Value fill, int axis, Dim low, Dim high)
{
    if (dim_is(low, 0) && dim_is(high, 0))
        return x;
    Graph *graph = x->graph;
    Dims none = dims_filled(graph, rank_of(x), 0);
    return Pad(x, fill, dims_replace(graph, none, axis, low), dims_replace(graph, none, axis, high));
}

static Value replace_axes(Value x, int begin, int end, Dims dims)
{
    Dims head = dims_join(x->graph, dims_between(x, 0, begin), dims);
    return Reshape(x, dims_join(x->graph, head, dims_between(x, end, rank_of(x))));
}

Value SplitAxis(Value x, int axis, Dim outer)
{
    Dim size = dim_of(x, axis);
    require(x->graph, pred_is(require_remainder(x->graph, size, outer), 0), "the axis must split evenly");
    return replace_axes(x, axis, axis + 1, DIMS(outer, dim_floordiv(size, outer)));
}

Value MergeAxes(Value x, int begin, int end)
{
    return replace_axes(x, begin, end, DIMS(dim_product(x->graph->pool, dims_between(x, begin, end))));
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

Value float_operand(const Node *node)
{
    require_float(node->operands[0], "the first operand");
    return Widened(node->operands[0]);
}

Value as_first_operand(const Node *node, Value y)
{
    return Cast(y, dtype_of(node->operands[0]));
}

Value index_operand(const Node *node, int position, const char *what)
{
    Value index = node->operands[position];
    if (!dtype_is_integer(dtype_of(index)))
        fail(node->graph->env, "%s must hold integers, not %s", what, dtype_name(dtype_of(index)));
    return Cast(index, I64);
}

int axis_attr(const Node *node)
{
    return normal_axis(node->graph, attr_int(node, "axis"), rank_of(node->operands[0]));
}

Ints axes_attr(const Node *node)
{
    Graph *graph = node->graph;
    int rank = rank_of(node->operands[0]);
    if (!attr_given(node, "axes"))
        return ints_range(graph, 0, rank);
    Ints written = attr_ints(node, "axes");
    int64_t *axes = NEW_ARRAY(builder_arena(graph), int64_t, written.count);
    bool seen[MAX_RANK] = {false};
    for (int i = 0; i < written.count; i++) {
        axes[i] = normal_axis(graph, written.items[i], rank);
        if (seen[axes[i]])
            fail(graph->env, "axis %" PRId64 " is listed twice", axes[i]);
        seen[axes[i]] = true;
    }
    return (Ints){axes, written.count};
}

int64_t positive_attr(const Node *node, const char *name)
{
    int64_t value = attr_int(node, name);
    if (value < 1)
        fail(node->graph->env, "'%s' must be at least 1, not %" PRId64, name, value);
    return value;
}

Dims per_axis_attr(const Node *node, const char *name, int count, int64_t fallback)
{
    const Attr *attr = node_attr(node, name);
    Dims list = attr->kind == ATTR_INTS ? dims_from_ints(node->graph, attr->ints) : attr->dims;
    if (list.count == 0)
        return dims_filled(node->graph, count, fallback);
    if (list.count != count)
        fail(node->graph->env, "'%s' needs one entry for each of %d axes, and has %d", name, count,
             list.count);
    return list;
}

int unrolled_steps(const Node *node, Dim steps, const char *what)
{
    Graph *graph = node->graph;
    int64_t count;
    if (!dim_as_int(facts_simplify(graph->facts, steps), &count))
        fail_as(graph->env, STATUS_UNSUPPORTED, "%s is unrolled, so %s must be a constant, not %s",
                node->op->name, what, dim_string(builder_arena(graph), steps));
    if (count > MAX_UNROLLED_STEPS)
        fail_as(graph->env, STATUS_UNSUPPORTED, "%s is %" PRId64 ", past the limit of %d unrolled steps",
                what, count, MAX_UNROLLED_STEPS);
    return (int)MAX(count, 0);
}
