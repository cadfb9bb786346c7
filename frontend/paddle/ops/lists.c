/* Paddle's ops that take or give a list of tensors. A list exists only during the import. */
#include "frontend/paddle/mapping.h"

static Value map_combine(PaddleNode *node)
{
    Value *items = NEW_ARRAY(node->arena, Value, node->input_count);
    for (int i = 0; i < node->input_count; i++)
        items[i] = paddle_input(node, i);
    return paddle_set_list(node, 0, (Values){items, node->input_count});
}

static Value set_all_results(PaddleNode *node, Values parts)
{
    if (parts.count != node->output_count)
        fail(node->env, "a list of %d tensors cannot give %d results", parts.count, node->output_count);
    return paddle_set_outputs(node, parts);
}

static Value map_split_list(PaddleNode *node)
{
    return set_all_results(node, paddle_list(node, 0));
}

static Value map_pick_from_list(PaddleNode *node)
{
    Values list = paddle_list(node, 0);
    int64_t index = paddle_int(node, "index", 0);
    if (index < 0 || index >= list.count)
        fail(node->env, "a list of %d tensors has no item %lld", list.count, (long long)index);
    return list.items[index];
}

static Value map_concat(PaddleNode *node)
{
    return Op("concat", paddle_list(node, 0), ATTRS(A_INT("axis", paddle_one_setting(node, 1, "axis"))));
}

/* Lists of sizes mix scalars with tensors of one element. */
static Value map_stack(PaddleNode *node)
{
    Values given = paddle_list(node, 0);
    Value *parts = COPY_ARRAY(node->arena, Value, given.items, given.count);
    for (int i = 1; i < given.count && rank_of(parts[0]) == 0; i++)
        parts[i] = Reshape(parts[i], NO_DIMS);
    return Stack((Values){parts, given.count}, paddle_int(node, "axis", 0));
}

static Dims repeated(const PaddleNode *node, Dim size, int64_t count)
{
    if (count < 1 || count > MAX_LIST_LENGTH)
        fail(node->env, "the number of parts must be from 1 up to the limit of %d, not %lld", MAX_LIST_LENGTH,
             (long long)count);
    count_expansion(node->state, count);
    Dim *sizes = NEW_ARRAY(node->arena, Dim, count);
    for (int i = 0; i < count; i++)
        sizes[i] = size;
    return (Dims){sizes, (int)count};
}

/* One section may be -1, for the rest. */
static Value map_split(PaddleNode *node)
{
    Value x = paddle_input(node, 0);
    int axis = normal_axis(node->graph, paddle_one_setting(node, 2, "axis"), rank_of(x)), open = -1;
    Dims sizes = paddle_sizes(node, 1, "sections");
    Dim rest = dim_of(x, axis);
    for (int i = 0; i < sizes.count; i++)
        if (open < 0 && dim_is(sizes.items[i], -1))
            open = i;
        else
            rest = dim_sub(rest, sizes.items[i]);
    count_expansion(node->state, sizes.count);
    sizes = open < 0 ? sizes : dims_replace(node->graph, sizes, open, rest);
    return paddle_set_list(node, 0, (Values){SplitInto(x, axis, sizes), sizes.count});
}

static Value map_split_with_num(PaddleNode *node)
{
    Value x = paddle_input(node, 0);
    int axis = normal_axis(node->graph, paddle_one_setting(node, 1, "axis"), rank_of(x));
    int64_t count = paddle_int(node, "num", 0);
    Dims sizes = repeated(node, dim_floordiv_int(dim_of(x, axis), count), count);
    return paddle_set_list(node, 0, (Values){SplitInto(x, axis, sizes), sizes.count});
}

static Value slices_without_axis(PaddleNode *node, int64_t count)
{
    Value x = paddle_input(node, 0);
    int axis = normal_axis(node->graph, paddle_int(node, "axis", 0), rank_of(x));
    Value *pieces = SplitInto(x, axis, repeated(node, dim_const(node->graph, 1), count));
    for (int i = 0; i < count; i++)
        pieces[i] = RemoveAxis(pieces[i], axis);
    return paddle_set_list(node, 0, (Values){pieces, (int)count});
}

static Value map_unbind(PaddleNode *node)
{
    int64_t count;
    if (!dim_as_int(dim_of(paddle_input(node, 0), paddle_int(node, "axis", 0)), &count))
        fail_unsupported(node->env, "with an axis of dynamic size");
    return slices_without_axis(node, count);
}

static Value map_unstack(PaddleNode *node)
{
    int64_t count = paddle_int(node, "num", 0);
    return count > 0 ? slices_without_axis(node, count) : map_unbind(node);
}

static Value map_meshgrid(PaddleNode *node)
{
    Values axes = paddle_list(node, 0);
    Dim *sizes = NEW_ARRAY(node->arena, Dim, axes.count);
    Value *grids = NEW_ARRAY(node->arena, Value, axes.count);
    for (int i = 0; i < axes.count; i++)
        sizes[i] = element_count(axes.items[i]);
    for (int i = 0; i < axes.count; i++)
        grids[i] = Expand(Along(axes.items[i], axes.count, i), (Dims){sizes, axes.count});
    return paddle_set_list(node, 0, (Values){grids, axes.count});
}

const PaddleOp paddle_list_ops[] = {
    {"builtin.combine", .map = map_combine},
    {"builtin.slice", .map = map_pick_from_list, .attributes = "index"},
    {"builtin.split", .map = map_split_list},
    {"concat", .map = map_concat, .attributes = "axis"},
    {"meshgrid", .map = map_meshgrid},
    {"split", .map = map_split, .attributes = "axis sections"},
    {"split_with_num", .map = map_split_with_num, .attributes = "num axis"},
    {"stack", .map = map_stack, .attributes = "axis"},
    {"unbind", .map = map_unbind, .attributes = "axis"},
    {"unstack", .map = map_unstack, .attributes = "axis num"},
    {.name = NULL},
};
