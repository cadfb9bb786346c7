#include "decomp/reading.h"

#include "base/float_text.h"

#include <inttypes.h>

Value float_operand(const Node *node)
{
    require_float(node->operands[0], "the first operand");
    return Widened(node->operands[0]);
}

void require_like_first(const Node *node, int position, const char *what)
{
    Value operand = position < node->operand_count ? node->operands[position] : NULL;
    DType narrow = dtype_of(node->operands[0]), wide = dtype_widened(narrow);
    if (operand && dtype_of(operand) != narrow && dtype_of(operand) != wide)
        fail(node->graph->env, "%s must be %s%s where the first operand is %s, but it is %s", what,
             dtype_name(narrow), narrow == wide ? "" : " or f32", dtype_name(narrow),
             dtype_name(dtype_of(operand)));
}

Value as_first_operand(const Node *node, Value y)
{
    return Cast(y, dtype_of(node->operands[0]));
}

/* A u64 past the range of i64 stays out of range. Wrapped, it would count from the end. */
Value index_operand(const Node *node, int position, const char *what)
{
    Value index = node->operands[position];
    require_integers(index, what);
    if (dtype_of(index) == U64)
        index = Minimum(index, DimLike(index, dim_const(node->graph, INT64_MAX)));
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

int64_t int_attr_from(const Node *node, const char *name, int64_t least)
{
    int64_t value = attr_int(node, name);
    if (value < least)
        fail(node->graph->env, "%s must be %" PRId64 " or more, not %" PRId64, name, least, value);
    return value;
}

Dim dim_attr_from(const Node *node, const char *name, int64_t least)
{
    Dim value = attr_dim(node, name);
    require(node->graph, pred_at_least(value, least),
            arena_format(builder_arena(node->graph), "%s must be %" PRId64 " or more", name, least));
    return value;
}

double nonnegative_attr(const Node *node, const char *name)
{
    double value = attr_float(node, name);
    char text[FLOAT_TEXT_SIZE];
    if (!(value >= 0))
        fail(node->graph->env, "%s must be 0 or more, not %s", name, format_float(text, value, false));
    return value;
}

Dims per_axis_attr(const Node *node, const char *name, int count, int64_t fallback)
{
    const Attr *attr = node_attr(node, name);
    Dims list = attr->kind == ATTR_INTS ? dims_from_ints(node->graph, attr->ints) : attr->dims;
    if (!attr->given)
        return dims_filled(node->graph, count, fallback);
    if (list.count != count)
        fail(node->graph->env, "'%s' needs one entry for each of %d axes, and has %d", name, count,
             list.count);
    return list;
}
