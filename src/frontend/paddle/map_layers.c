/* Paddle's norms, embedding and dropout. */
#include "frontend/paddle/mapping.h"

static Attr epsilon_of(const PaddleOp *op)
{
    return (Attr)A_FLOAT("epsilon", paddle_float(op, "epsilon", 1e-5));
}

static Attr layout_of(const PaddleOp *op)
{
    return (Attr)A_STRING(paddle_channels_last(op) ? "data_format" : NULL, "NHWC");
}

static Attr flag_of(const PaddleOp *op, const char *name)
{
    return (Attr)A_BOOL(paddle_bool(op, name, false) ? name : NULL, true);
}

static Value batch_norm(PaddleOp *op)
{
    Values results = build(
        op->graph, op->mapping->core,
        VALUES(paddle_tensor(op, 0), paddle_tensor(op, 1), paddle_tensor(op, 2), paddle_optional(op, 3),
               paddle_optional(op, 4)),
        ATTRS(flag_of(op, "is_test"), flag_of(op, "use_global_stats"), flag_of(op, "trainable_statistics"),
              A_FLOAT("momentum", paddle_float(op, "momentum", 0.9)), epsilon_of(op), layout_of(op)));
    Node *node = results.items[0]->node;
    graph_apply_in_place(node);
    for (int i = 1; i <= 2 && node->op->in_place; i++)
        op->operands[i]->tensor = results.items[i];
    return paddle_set_results(op, results);
}

static Values affine_norm(const PaddleOp *op, const char *name, Attrs attrs)
{
    return build(op->graph, name,
                 VALUES(paddle_tensor(op, 0), paddle_optional(op, 1), paddle_optional(op, 2)), attrs);
}

static Value group_norm(PaddleOp *op)
{
    return paddle_set_results(
        op, affine_norm(op, "group_norm",
                        ATTRS(A_INT("groups", paddle_int(op, "groups", 0)), epsilon_of(op), layout_of(op))));
}

/* Paddle's statistics here are flat, and the second is 1 / sqrt(variance + epsilon). */
static Value instance_norm(PaddleOp *op)
{
    Values results = affine_norm(op, "instance_norm", ATTRS(epsilon_of(op)));
    Dims flat = dims_join(op->graph, NO_DIMS, DIMS(element_count(results.items[1])));
    Value variance = Reshape(results.items[2], flat);
    Value inv_std = Pow(Add(variance, Like(variance, epsilon_of(op).real)), Like(variance, -0.5));
    return paddle_set_results(op, VALUES(results.items[0], Reshape(results.items[1], flat), inv_std));
}

static Value layer_norm(PaddleOp *op)
{
    return paddle_set_results(
        op,
        affine_norm(op, "layer_norm",
                    ATTRS(A_INT("begin_norm_axis", paddle_int(op, "begin_norm_axis", 1)), epsilon_of(op))));
}

/* The plain form, (x, scale) {normalized_shape}. Paddle 3.0 gives the name to a fused op with five operands.
 */
static Value rms_norm(PaddleOp *op)
{
    if (op->operand_count > 2)
        paddle_unsupported(op, "a fused residual or quantisation");
    int axes = MAX(paddle_ints(op, "normalized_shape").count, 1);
    return Op("rms_norm", VALUES(paddle_tensor(op, 0), paddle_optional(op, 1)),
              ATTRS(A_INT("begin_norm_axis", -axes), epsilon_of(op)));
}

static Value embedding(PaddleOp *op)
{
    Value index = paddle_tensor(op, 0), rows = Gather(paddle_tensor(op, 1), index, 0);
    if (paddle_int(op, "padding_idx", -1) < 0)
        return rows;
    Value padding = Equal(index, paddle_number(op, 2, "padding_idx", dtype_of(index)));
    return Where(InsertAxis(padding, -1), Like(rows, 0), rows);
}

static Value dropout(PaddleOp *op)
{
    Value x = paddle_tensor(op, 0), rate = paddle_number(op, 2, "p", F64);
    Scalar known;
    if (!paddle_bool(op, "is_test", false) && !(known_uniform(rate, &known) && known.f == 0))
        paddle_unsupported(op, "random masks (training mode)");
    if (paddle_string_is(op, "mode", "upscale_in_train"))
        return x;
    return Mul(x, Cast(Sub(Like(rate, 1), rate), dtype_of(x)));
}

const PaddleMapping PADDLE_LAYER_OPS[] = {
    {"batch_norm", batch_norm, "batch_norm"},
    {"batch_norm_", batch_norm, "batch_norm_"},
    {"dropout", dropout, NULL},
    {"embedding", embedding, NULL},
    {"group_norm", group_norm, NULL},
    {"instance_norm", instance_norm, NULL},
    {"layer_norm", layer_norm, NULL},
    {"rms_norm", rms_norm, NULL},
    {"sync_batch_norm_", batch_norm, "batch_norm_"},
    {NULL, NULL, NULL},
};
