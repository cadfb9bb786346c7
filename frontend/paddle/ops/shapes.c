/* Paddle's ops that read or change a shape, and keep the elements or repeat them. */
#include "frontend/paddle/mapping.h"

static Value map_shape(PaddleNode *node)
{
    return Op("shape", VALUES(paddle_input(node, 0)), NO_ATTRS);
}

static Value map_numel(PaddleNode *node)
{
    return DimScalar(node->graph, element_count(paddle_input(node, 0)));
}

static Value map_reshape(PaddleNode *node)
{
    Value x = paddle_input(node, 0);
    return ReshapeTo(x, paddle_integers(node, 1, "shape"), true);
}

static Value map_with_axes(PaddleNode *node)
{
    return Op(node->op->core, VALUES(paddle_input(node, 0)),
              ATTRS(A_INTS("axes", paddle_setting(node, 1, "axis"))));
}

static Value map_flatten(PaddleNode *node)
{
    return Op("flatten", VALUES(paddle_input(node, 0)),
              ATTRS(A_INT("start_axis", paddle_int(node, "start_axis", 1)),
                    A_INT("stop_axis", paddle_int(node, "stop_axis", 1))));
}

static Value map_transpose(PaddleNode *node)
{
    return Transpose(paddle_input(node, 0), paddle_ints(node, "perm"));
}

static Value map_repeat_interleave(PaddleNode *node)
{
    Value x = paddle_input(node, 0);
    int axis = normal_axis(node->graph, paddle_int(node, "axis", 0), rank_of(x));
    return RepeatAxis(x, axis, dim_const(node->graph, paddle_int(node, "repeats", 1)), true);
}

static Value map_tile(PaddleNode *node)
{
    Value x = paddle_input(node, 0);
    Dims times = paddle_sizes(node, 1, "repeat_times");
    while (rank_of(x) < times.count)
        x = InsertAxis(x, 0);
    return Tiled(x, times);
}

/* A -1 keeps the size, which is 1 on a new axis. */
static Value map_expand(PaddleNode *node)
{
    Value x = paddle_input(node, 0);
    Dims wanted = paddle_sizes(node, 1, paddle_has(node, "target_shape") ? "target_shape" : "shape");
    check_rank(node->env, wanted.count);
    for (int i = 0; i < wanted.count; i++)
        if (dim_is(wanted.items[i], -1))
            wanted = dims_replace(node->graph, wanted, i,
                                  wanted.count - i > rank_of(x) ? dim_const(node->graph, 1)
                                                                : dim_of(x, i - wanted.count));
    return Expand(x, wanted);
}

static Value map_expand_as(PaddleNode *node)
{
    return paddle_has_input(node, 1) ? Expand(paddle_input(node, 0), shape_of(paddle_input(node, 1)))
                                     : map_expand(node);
}

const PaddleOp paddle_shape_ops[] = {
    {"expand", .map = map_expand, .attributes = "shape"},
    {"expand_as", .map = map_expand_as, .attributes = "target_shape"},
    {"flatten", .map = map_flatten, .attributes = "start_axis stop_axis"},
    {"numel", .map = map_numel},
    {"repeat_interleave", .map = map_repeat_interleave, .attributes = "repeats axis output_size"},
    {"reshape", .map = map_reshape, .attributes = "shape"},
    {"shape", .map = map_shape},
    {"shape64", .map = map_shape},
    {"squeeze", map_with_axes, .core = "squeeze", .attributes = "axis"},
    {"tile", .map = map_tile, .attributes = "repeat_times"},
    {"transpose", .map = map_transpose, .attributes = "perm"},
    {"unsqueeze", map_with_axes, .core = "unsqueeze", .attributes = "axis"},
    {.name = NULL},
};
