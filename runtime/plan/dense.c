#include "runtime/plan/dense.h"

#include "ir/shapes/boxes.h"
#include "runtime/plan/location.h"

/* The reference engine writes true as 1, but a device's pad, gather_nd and scatter copy whatever byte they
 * find. */
static bool moves_bytes(const Planner *planner, const Node *node)
{
    Primitive primitive = node->op->primitive;
    return !planner->fallbacks[node->id] &&
           (primitive == PRIM_PAD || primitive == PRIM_GATHER_ND || primitive == PRIM_SCATTER_ND);
}

/* An op that defines a size gets two kernels: the first measures, and the second fills the result. */
void plan_dense(Planner *planner, const Node *node)
{
    Value y = node->results[0];
    Layout *operands = NEW_ARRAY(planner->arena, Layout, node->operand_count);
    for (int i = 0; i < node->operand_count; i++)
        operands[i] = dense_layout_of(planner, node->operands[i]);
    DecodedOp *op = reference_decode(&planner->plan->arena, node);
    if (op->primitive == PRIM_RANDOM_KEY && !op->has_own_seed)
        op->stream = unused_stream(planner, node);
    Layout result = layout_new(planner, dtype_of(y), shape_of(y), row_major());
    result.buffer->raw_bools = dtype_of(y) == BOOL && moves_bytes(planner, node);
    for (int measures = node->defines.count > 0; measures >= 0; measures--) {
        PendingKernel *pending = measures ? add_kernel(planner, KERNEL_MEASURE, "measure")
                                          : add_kernel(planner, KERNEL_DENSE, node->op->name);
        pending->kernel.op = op;
        pending->parameters = op->parameters;
        if (measures)
            pending->defines = node->defines;
        else
            add_access(planner, pending, &result, true);
        for (int i = 0; i < node->operand_count; i++)
            add_access(planner, pending, &operands[i], false);
    }
    set_layout(planner, y, result);
}

/* The search that counts the kept boxes also finds them, so one kernel fills the front of a larger buffer. */
void plan_suppression(Planner *planner, const Node *node)
{
    Value y = node->results[0];
    DecodedOp *op = reference_decode(&planner->plan->arena, node);
    Layout operands[SUPPRESS_LEAST_SCORE + 1];
    for (int i = 0; i < op->operand_count; i++)
        operands[i] = dense_layout_of(planner, node->operands[i]);
    Dims room = {COPY_ARRAY(planner->arena, Dim, DIMS(most_kept_boxes(node), dim_of(y, 1)).items, 2), 2};
    Layout result = layout_new(planner, I64, room, row_major());
    PendingKernel *pending = add_kernel(planner, KERNEL_MEASURE, node->op->name);
    pending->kernel.op = op;
    pending->defines = node->defines;
    add_access(planner, pending, &result, true);
    for (int i = 0; i < op->operand_count; i++)
        add_access(planner, pending, &operands[i], false);
    result.shape = shape_of(y);
    set_layout(planner, y, result);
}
