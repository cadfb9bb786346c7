#include "ir/shapes/attrs.h"

#include "ir/lists.h"
#include "ir/node.h"

void require_length(const Node *node, const char *name, int length, int count)
{
    if (length != count)
        fail(node->graph->env, "'%s' must have %d item%s, not %d", name, count, count == 1 ? "" : "s",
             length);
}

void set_list(Node *node, Attr list, bool all_default)
{
    node_set_attr(node, list);
    int index = op_attr_index(node->graph->env, node->op, list.name);
    node->attrs[index].given = !all_default || node->op->attrs[index].presence == ATTR_REQUIRED;
}

Ints ints_for_each(Node *node, const char *name, int count, int64_t least)
{
    Ints given = attr_ints(node, name);
    if (attr_given(node, name))
        require_length(node, name, given.count, count);
    int64_t items[MAX_RANK];
    bool all_default = true;
    for (int i = 0; i < count; i++) {
        items[i] = given.count ? given.items[i] : least;
        if (items[i] < least || items[i] > INT32_MAX)
            fail(node->graph->env, "each item of '%s' must be from %lld up to the limit of %d, not %lld",
                 name, (long long)least, INT32_MAX, (long long)items[i]);
        all_default &= items[i] == least;
    }
    set_list(node, (Attr)A_INTS(name, ((Ints){items, count})), all_default);
    return attr_ints(node, name);
}

Dims dims_for_each(Node *node, const char *name, int count)
{
    Dims given = attr_dims(node, name);
    if (attr_given(node, name))
        require_length(node, name, given.count, count);
    Dim items[MAX_RANK];
    bool all_default = true;
    for (int i = 0; i < count; i++) {
        items[i] = given.count ? given.items[i] : dim_const(node->graph, 0);
        all_default &= dim_is(items[i], 0);
    }
    set_list(node, (Attr)A_DIMS(name, ((Dims){items, count})), all_default);
    return attr_dims(node, name);
}

Ints set_distinct_axes(Node *node, const char *name)
{
    Ints given = attr_ints(node, name);
    int64_t axes[MAX_RANK];
    uint32_t seen = 0;
    for (int i = 0; i < given.count; i++) {
        int axis = normal_axis(node->graph, given.items[i], rank_of(node->operands[0]));
        if (seen >> axis & 1)
            fail(node->graph->env, "'%s' lists the axis %d twice", name, axis);
        seen |= 1U << axis;
        axes[i] = axis;
    }
    node_set_attr(node, (Attr)A_INTS(name, ((Ints){axes, given.count})));
    return attr_ints(node, name);
}
