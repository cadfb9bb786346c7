#include "decomp/reading.h"

#include <inttypes.h>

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
