#include "runtime/plan/control.h"

#include "ir/control.h"
#include "runtime/plan/constants.h"
#include "runtime/plan/location.h"

Layout shape_only_layout(Planner *planner, Value value)
{
    Layout layout = scalar_layout(planner, dtype_of(value), (Scalar){0});
    layout.shape = shape_of(value);
    return layout;
}

const Graph *control_body(const PendingKernel *kernel, int index)
{
    if (kernel->control->primitive == PRIM_IF)
        return index < 2 ? if_branch(kernel->node, index == 0) : NULL;
    return index == 0 ? loop_parts(kernel->node).body : NULL;
}

/* A loop's body has the trip as its first parameter. */
static int first_argument(const Control *control)
{
    return control->primitive == PRIM_LOOP;
}

static bool is_one_element(const Layout *layout)
{
    return layout->buffer->bytes.size == dtype_size(layout->buffer->dtype) &&
           !dtype_is_packed(layout->buffer->dtype);
}

/* The dims of a layout are the caller's, so they mean nothing in a body unless they are numbers. */
static bool can_be_built_in(const PendingKernel *kernel, int argument, const Layout *layout)
{
    if (!layout || layout->buffer->kind != BUFFER_CONSTANT || argument < kernel->control->carried)
        return false;
    if (is_one_element(layout))
        return true;
    bool fits = dim_is_constant(layout->offset);
    for (int axis = 0; axis < layout->shape.count; axis++) {
        Dim size = layout->shape.items[axis];
        fits &= dim_is_constant(size) && (!layout->strides || dim_is_constant(layout->strides[axis]));
        const Graph *body;
        for (int i = 0; (body = control_body(kernel, i)); i++)
            fits &= dim_of(body->inputs.items[first_argument(kernel->control) + argument], axis) == size;
    }
    return fits;
}

bool locate_built_in(Planner *planner, const PendingKernel *caller, int parameter)
{
    int argument = parameter - first_argument(caller->control);
    if (argument < 0 || !caller->built_in[argument])
        return false;
    Value input = planner->graph->inputs.items[parameter];
    const PendingBuffer *outer = caller->built_in[argument]->buffer;
    Layout layout = *caller->built_in[argument];
    layout.buffer = NEW(planner->arena, PendingBuffer);
    *layout.buffer = (PendingBuffer){BUFFER_CONSTANT, outer->dtype, outer->name, .bytes = outer->bytes};
    if (is_one_element(&layout))
        layout = repeated_element(planner, input, outer->bytes);
    else
        add_folding_budget(planner, (int64_t)(outer->bytes.size / dtype_size(outer->dtype)));
    set_layout(planner, input, layout);
    return true;
}

bool control_wants(const PendingKernel *caller, int result)
{
    return result < caller->control->carried || caller->results[result]->live;
}

static Control *control_of(Arena *arena, const Node *node)
{
    Control *control = NEW(arena, Control);
    *control = (Control){.primitive = node->op->primitive,
                         .argument_count = node->operand_count - (node->op->primitive == PRIM_IF),
                         .result_count = node->result_count,
                         .results = NEW_ARRAY(arena, int, node->result_count),
                         .measure_count = node->defines.count};
    if (control->primitive == PRIM_LOOP) {
        LoopParts parts = loop_parts(node);
        control->carried = parts.carried;
        control->stacked = parts.stacked;
        control->joined = parts.joined;
        control->conditional = parts.conditional;
    }
    Measure *measures = NEW_ARRAY(arena, Measure, control->measure_count);
    for (int i = 0; i < control->measure_count; i++)
        if (i == 0 && control->conditional)
            measures[i].result = -1;
        else if (!node_find_axis(node, node->defines.items[i], &measures[i].result, &measures[i].axis))
            fail(arena->env, "internal error: no result of %s has the size that it defines", node->op->name);
    control->measures = measures;
    return control;
}

static void add_arguments(Planner *planner, PendingKernel *step)
{
    Control *control = step->control;
    const Value *arguments = step->node->operands + (control->primitive == PRIM_IF);
    bool *is_built_in = NEW_ARRAY(&planner->plan->arena, bool, control->argument_count);
    step->built_in = NEW_ARRAY(planner->arena, const Layout *, control->argument_count);
    for (int i = 0; i < control->argument_count; i++) {
        const Layout *own = location_of(planner, arguments[i])->layout;
        is_built_in[i] = can_be_built_in(step, i, own);
        step->built_in[i] = is_built_in[i] ? own : NULL;
        Layout layout = is_built_in[i] ? shape_only_layout(planner, arguments[i])
                                       : dense_layout_of(planner, arguments[i]);
        add_access(planner, step, &layout, false);
    }
    control->is_built_in = is_built_in;
}

/* A condition on sizes is taken from them, so that the branch is surely the one that the results' types have.
 */
static void add_setting(Planner *planner, PendingKernel *step)
{
    const Node *node = step->node;
    Dim setting = node->op->primitive == PRIM_LOOP    ? loop_parts(node).limit
                  : condition_pred(node->operands[0]) ? node->operands[0]->known.elements[0]
                                                      : NULL;
    if (setting) {
        step->parameters = (Dims){COPY_ARRAY(planner->arena, Dim, &setting, 1), 1};
    } else if (node->op->primitive == PRIM_IF) {
        Layout condition = dense_layout_of(planner, node->operands[0]);
        add_access(planner, step, &condition, false);
    }
}

/* The step takes its place only after the kernels that put its arguments in memory. */
void plan_control(Planner *planner, const Node *node)
{
    PendingKernel pending = {
        .node = node, .control = control_of(&planner->plan->arena, node), .defines = node->defines};
    add_arguments(planner, &pending);
    add_setting(planner, &pending);
    pending.results = NEW_ARRAY(planner->arena, PendingBuffer *, node->result_count);
    for (int i = 0; i < node->result_count; i++) {
        Value result = node->results[i];
        Layout layout = layout_new(planner, dtype_of(result), shape_of(result), row_major());
        layout.buffer->kind = BUFFER_RESULT;
        layout.buffer->raw_bools = dtype_of(result) == BOOL && i < pending.control->carried;
        pending.results[i] = layout.buffer;
        set_layout(planner, result, layout);
    }
    PendingKernel *step = add_kernel(planner, KERNEL_CONTROL, node->op->name);
    pending.kernel = step->kernel;
    pending.kernel.control = pending.control;
    *step = pending;
}
