#include "runtime/plan/host_op.h"

#include "runtime/kernel/host_kernel.h"
#include "runtime/plan/location.h"

/* The dims in the attributes become the step's parameters, in order. */
static Dims take_attrs(Planner *planner, const Node *node, HostOpStep *step)
{
    Arena *arena = &planner->plan->arena;
    Attr *attrs = NEW_ARRAY(arena, Attr, node->op->attr_count);
    VEC(Dim) dims = {0};
    for (int i = 0; i < node->op->attr_count; i++) {
        if (node->attrs[i].kind == ATTR_FUNCTION)
            fail_as(planner->env, STATUS_UNSUPPORTED, "the kernel of %s cannot take a function",
                    node->op->name);
        attrs[i] = attr_copy(arena, &node->attrs[i]);
        if (attrs[i].kind == ATTR_DIM)
            PUSH(planner->arena, &dims, attrs[i].dim);
        for (int k = 0; attrs[i].kind == ATTR_DIMS && k < attrs[i].dims.count; k++)
            PUSH(planner->arena, &dims, attrs[i].dims.items[k]);
    }
    step->attrs = (Attrs){attrs, node->op->attr_count};
    return (Dims){dims.items, dims.count};
}

void plan_host_op(Planner *planner, const Node *node)
{
    if (node->defines.count)
        fail_as(planner->env, STATUS_UNSUPPORTED,
                "the kernel of %s cannot give a size that depends on data: return a count, and slice by its "
                "extent",
                node->op->name);
    Arena *arena = &planner->plan->arena;
    HostOpStep *host = NEW(arena, HostOpStep);
    bool *is_absent = NEW_ARRAY(arena, bool, node->operand_count);
    *host = (HostOpStep){node->op->kernel, .operand_count = node->operand_count, .is_absent = is_absent};
    PendingKernel pending = {0};
    for (int i = 0; i < node->operand_count; i++) {
        is_absent[i] = !node->operands[i];
        if (is_absent[i])
            continue;
        Layout operand = dense_layout_of(planner, node->operands[i]);
        add_access(planner, &pending, &operand, false);
    }
    for (int i = 0; i < node->result_count; i++) {
        Value y = node->results[i];
        Layout result = layout_new(planner, dtype_of(y), shape_of(y), row_major());
        result.buffer->raw_bools = dtype_of(y) == BOOL;
        add_access(planner, &pending, &result, true);
        set_layout(planner, y, result);
    }
    PendingKernel *step = add_kernel(planner, KERNEL_CONTROL, node->op->name);
    step->accesses = pending.accesses;
    step->parameters = take_attrs(planner, node, host);
    step->kernel.control = COPY_ARRAY(arena, Control, &(Control){.host = host}, 1);
}
