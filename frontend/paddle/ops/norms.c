/* Paddle's norms and softmaxes. */
#include "frontend/paddle/mapping.h"
#include "frontend/paddle/scope.h"

#include <string.h>

static Attr epsilon_of(const PaddleNode *node)
{
    return (Attr)A_FLOAT("epsilon", paddle_float(node, "epsilon", 1e-5));
}

static Attr layout_of(const PaddleNode *node)
{
    return (Attr)A_STRING(paddle_channels_last(node) ? "data_format" : NULL, "NHWC");
}

static Attr flag_of(const PaddleNode *node, const char *name)
{
    return (Attr)A_BOOL(paddle_bool(node, name, false) ? name : NULL, true);
}

/* In a block, the running statistics are values from outside, which this op cannot change. */
static const char *batch_norm_op(const PaddleNode *node)
{
    if (!node->scope->parent || strcmp(node->op->core, "batch_norm") == 0)
        return node->op->core;
    bool infers = paddle_bool(node, "is_test", false) && !paddle_bool(node, "trainable_statistics", false);
    if (!infers && !paddle_bool(node, "use_global_stats", false))
        fail_unsupported(node->env, "that trains inside a branch or a loop");
    return "batch_norm";
}

static Value map_batch_norm(PaddleNode *node)
{
    Values results = build(node->graph, batch_norm_op(node),
                           VALUES(paddle_input(node, 0), paddle_input(node, 1), paddle_input(node, 2),
                                  paddle_optional(node, 3), paddle_optional(node, 4)),
                           ATTRS(flag_of(node, "is_test"), flag_of(node, "use_global_stats"),
                                 flag_of(node, "trainable_statistics"),
                                 A_FLOAT("momentum", paddle_float(node, "momentum", 0.9)), epsilon_of(node),
                                 layout_of(node)));
    Node *built = results.items[0]->node;
    graph_apply_in_place(built);
    paddle_set_outputs(node, results);
    for (int i = 1; i <= 2 && built->op->in_place; i++)
        paddle_write_back(node, i, i);
    return NULL;
}

static Values affine_norm(const PaddleNode *node, const char *name, Attrs attrs)
{
    return build(node->graph, name,
                 VALUES(paddle_input(node, 0), paddle_optional(node, 1), paddle_optional(node, 2)), attrs);
}

static Value map_group_norm(PaddleNode *node)
{
    return paddle_set_outputs(node, affine_norm(node, "group_norm",
                                                ATTRS(A_INT("groups", paddle_int(node, "groups", 0)),
                                                      epsilon_of(node), layout_of(node))));
}

/* Paddle's statistics here are flat, and the second is 1 / sqrt(variance + epsilon). */
static Value map_instance_norm(PaddleNode *node)
{
    Values results = affine_norm(node, "instance_norm", ATTRS(epsilon_of(node)));
    Dims flat = dims_join(node->graph, NO_DIMS, DIMS(element_count(results.items[1])));
    Value inv_std = InverseDeviation(Reshape(results.items[2], flat), epsilon_of(node).real);
    return paddle_set_outputs(node, VALUES(results.items[0], Reshape(results.items[1], flat), inv_std));
}

static Value map_layer_norm(PaddleNode *node)
{
    return paddle_set_outputs(
        node, affine_norm(
                  node, "layer_norm",
                  ATTRS(A_INT("begin_norm_axis", paddle_int(node, "begin_norm_axis", 1)), epsilon_of(node))));
}

/* The plain form, (x, scale) {normalized_shape}. In Paddle 3.0 it is a fused op with more operands. */
static Value map_rms_norm(PaddleNode *node)
{
    if (node->input_count > 2)
        fail_unsupported(node->env, "with a fused residual or quantisation");
    Value x = paddle_input(node, 0);
    Dims row = dims_from_ints(node->graph, paddle_ints(node, "normalized_shape"));
    int axis = normal_axis(node->graph, -MAX(row.count, 1), rank_of(x));
    for (int i = 0; i < row.count; i++)
        require_equal(node->graph, dim_of(x, axis + i), row.items[i], "x must end in normalized_shape");
    return Op("rms_norm", VALUES(x, paddle_optional(node, 1)),
              ATTRS(A_INT("begin_norm_axis", axis), epsilon_of(node)));
}

static Value map_softmax(PaddleNode *node)
{
    Value x = paddle_input(node, 0), rows = rank_of(x) ? x : InsertAxis(x, 0);
    return Reshape(paddle_apply(node, rows, ATTRS(A_INT("axis", paddle_int(node, "axis", -1)))), shape_of(x));
}

#define BATCH_NORM_ATTRIBUTES                                                                                \
    "is_test momentum epsilon data_format use_global_stats trainable_statistics data_layout"

const PaddleOp paddle_norm_ops[] = {
    {"batch_norm", map_batch_norm, .core = "batch_norm", .attributes = BATCH_NORM_ATTRIBUTES},
    {"batch_norm_", map_batch_norm, .core = "batch_norm_", .attributes = BATCH_NORM_ATTRIBUTES},
    {"group_norm", .map = map_group_norm, .attributes = "epsilon groups data_format data_layout"},
    {"instance_norm", .map = map_instance_norm, .attributes = "epsilon"},
    {"layer_norm", .map = map_layer_norm, .attributes = "epsilon begin_norm_axis"},
    {"log_softmax", map_softmax, .core = "log_softmax", .attributes = "axis"},
    {"rms_norm", .map = map_rms_norm, .attributes = "normalized_shape epsilon"},
    {"softmax", map_softmax, .core = "softmax", .attributes = "axis"},
    {"sync_batch_norm_", map_batch_norm, .core = "batch_norm_", .attributes = BATCH_NORM_ATTRIBUTES},
    {.name = NULL},
};
