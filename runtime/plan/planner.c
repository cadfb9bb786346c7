#include "runtime/plan/planner.h"

#include "ir/streams.h"
#include "runtime/plan/blame.h"
#include "runtime/plan/constants.h"
#include "runtime/plan/contraction.h"
#include "runtime/plan/control.h"
#include "runtime/plan/dense.h"
#include "runtime/plan/donation.h"
#include "runtime/plan/fuse.h"
#include "runtime/plan/group.h"
#include "runtime/plan/host_op.h"
#include "runtime/plan/indexing.h"
#include "runtime/plan/location.h"
#include "runtime/plan/movement.h"
#include "runtime/plan/narrow.h"
#include "runtime/plan/schedule.h"

/* Returns false for a node that is left to a KERNEL_DENSE. */
static bool plan_fused(Planner *planner, const Node *node)
{
    Primitive primitive = node->op->primitive;
    /* Strides cannot reach half a byte, so a packed tensor is always dense, and only a reshape is a view. */
    bool widens = primitive == PRIM_CAST && planner->target->loads_packed;
    if (dtype_is_packed(dtype_of(node->results[0])) ||
        (node->operand_count && dtype_is_packed(dtype_of(node->operands[0])) && !widens))
        return primitive == PRIM_RESHAPE && plan_movement(planner, node);
    if (!is_widened_weight(planner, node->results[0]) && plan_by_evaluating(planner, node))
        return true;
    if (plan_indexing(planner, node))
        return true;
    Support support = planner->target->support(planner->target, node);
    if (plan_contraction(planner, node, support))
        return true;
    if (support == SUPPORT_DENSE)
        return false;
    if (primitive_is_pointwise(primitive))
        plan_pointwise(planner, node, support);
    else if (primitive_is_reduction(primitive))
        plan_reduction(planner, node);
    else
        return plan_movement(planner, node);
    return true;
}

static void plan_node(Planner *planner, const Node *node)
{
    Primitive primitive = node->op->primitive;
    begin_node(planner, node);
    if (plan_donated(planner, node))
        return;
    if (primitive == PRIM_NONE && !node->op->kernel)
        fail_as(planner->env, STATUS_UNSUPPORTED,
                "'%s' is a composite op, and only primitives run: decompose it first", node->op->name);
    if (node->op->kernel)
        plan_host_op(planner, node);
    else if (primitive == PRIM_CONST)
        plan_constant(planner, node);
    else if (primitive_is_control(primitive))
        plan_control(planner, node);
    else if (primitive == PRIM_SUPPRESS_BOXES)
        plan_suppression(planner, node);
    else if (primitive != PRIM_INPUT && (planner->fallbacks[node->id] || !plan_fused(planner, node)))
        plan_dense(planner, node);
}

static Value returned_value(const Graph *graph, int index)
{
    int update = index - graph->outputs.count;
    return update < 0 ? graph->outputs.items[index].value : graph->updates.items[update].value;
}

/* An output has a buffer of the execution's, so an input, a constant or a control step's result is copied. So
 * are raw bools, since the copy writes true as 1. */
static Layout plan_result(Planner *planner, Value value, int index)
{
    begin_node(planner, value->node);
    const char *name = planner->procedure->signature.outputs[index].name;
    const Layout *roomy = roomy_result(planner, index);
    Layout layout = roomy ? *roomy : dense_layout_of(planner, value);
    BufferKind kind = layout.buffer->kind;
    if ((kind != BUFFER_TEMPORARY && kind != BUFFER_OUTPUT) || layout.buffer->raw_bools) {
        Layout copy = layout_new(planner, dtype_of(value), shape_of(value), row_major());
        if (planner->fallbacks[value->node->id] || dtype_is_packed(dtype_of(value)))
            add_dense_copy(planner, &copy, &layout);
        else
            fused_store_into(planner, fused_load(planner, &layout), &copy);
        layout = copy;
    }
    layout.buffer->kind = BUFFER_OUTPUT;
    layout.buffer->name = layout.buffer->name ? layout.buffer->name : name;
    layout.buffer->live = true;
    return layout;
}

/* A group waits for a reader. A contraction that is only returned has none until the end, and would keep its
 * operands alive so long, so it is stored at once. */
static void store_if_final(Planner *planner, Value value)
{
    const Location *location = location_of(planner, value);
    if (location->returned && !location->readers && location->fused && group_of(location->fused)->contraction)
        dense_layout_of(planner, value);
}

/* What is asked of one procedure. */
typedef struct ProcedureRequest {
    const Graph *graph;
    const PendingKernel *caller; /* the control step that runs it; NULL for the entry */
    Engine engine;
    Planner shared; /* the fields that all procedures of the plan have in common */
    Ints donated;   /* the entry's inputs */
} ProcedureRequest;

/* One try at a procedure. */
typedef struct PlanAttempt {
    Planner planner;
    const PendingKernel *caller;
    Nodes nodes;
    Ints donated;
} PlanAttempt;

static void locate_inputs(Planner *planner, const PendingKernel *caller)
{
    for (int i = 0; i < planner->graph->inputs.count; i++) {
        Value input = planner->graph->inputs.items[i];
        if (caller && locate_built_in(planner, caller, i))
            continue;
        Layout layout = layout_new(planner, dtype_of(input), shape_of(input), row_major());
        layout.buffer->kind = BUFFER_INPUT;
        layout.buffer->input = i;
        layout.buffer->name = planner->procedure->signature.inputs[i].name;
        set_layout(planner, input, layout);
    }
}

static bool is_wanted(const PlanAttempt *attempt, int result)
{
    return !attempt->caller || control_wants(attempt->caller, result);
}

static void count_readers(PlanAttempt *attempt)
{
    Planner *planner = &attempt->planner;
    Nodes nodes = attempt->nodes;
    for (int i = 0; i < planner->procedure->signature.output_count; i++)
        location_of(planner, returned_value(planner->graph, i))->returned |= is_wanted(attempt, i);
    for (int i = 0; i < nodes.count; i++) {
        const Node *node = nodes.items[i];
        for (int k = 0; k < node->operand_count; k++)
            if (node->operands[k])
                location_of(planner, node->operands[k])->readers++;
        if (node->op->primitive == PRIM_CAST && node->operands[0] && dtype_of(node->results[0]) == F32)
            location_of(planner, node->operands[0])->is_cast_to_f32 = true;
    }
}

static void walk_graph(void *argument)
{
    PlanAttempt *attempt = argument;
    Planner *planner = &attempt->planner;
    const Graph *graph = planner->graph;
    planner->locations = NEW_ARRAY(planner->arena, Location, graph->value_count);
    count_readers(attempt);
    locate_inputs(planner, attempt->caller);
    pair_donations(planner, attempt->nodes, attempt->donated);
    mark_widened_weights(planner, attempt->nodes);
    for (int i = 0; i < attempt->nodes.count; i++) {
        plan_node(planner, attempt->nodes.items[i]);
        store_if_final(planner, attempt->nodes.items[i]->results[0]);
    }
    const Signature *signature = &planner->procedure->signature;
    Layout *results = NEW_ARRAY(planner->arena, Layout, signature->output_count);
    for (int i = 0; i < signature->output_count; i++) {
        Value value = returned_value(graph, i);
        results[i] =
            is_wanted(attempt, i) ? plan_result(planner, value, i) : shape_only_layout(planner, value);
    }
    schedule(planner, results);
    settle_donations(planner, results);
}

/* After a failure, the plan is put back as it was, and the walk starts again with more fallbacks. */
static void walk_until_planned(PlanAttempt *attempt, Blame *blame)
{
    const Planner fresh = attempt->planner;
    Plan *plan = fresh.plan;
    int sizes = plan->sizes.count, steps = plan->steps.count, buffers = plan->buffers.count;
    while (!protect(fresh.env, walk_graph, attempt)) {
        if (!blame_nodes(blame, &attempt->planner))
            fail_raise(fresh.env);
        arena_clear(fresh.arena);
        if (!attempt->caller)
            arena_clear(fresh.constants);
        plan->sizes.count = sizes;
        plan->steps.count = steps;
        plan->buffers.count = buffers;
        attempt->planner = fresh;
    }
}

static const Procedure *plan_procedure(const ProcedureRequest *request);

static void plan_bodies(Planner *planner, ProcedureRequest request, const PendingKernel *caller)
{
    const Node *node = caller->node;
    int64_t stream = node->is_random ? (int64_t)unused_stream(planner, node) : 0;
    request.caller = caller;
    request.donated.count = 0;
    request.shared.evaluation_budget = MIN(planner->evaluation_budget, request.shared.evaluation_budget);
    for (int i = 0; (request.graph = control_body(caller, i)); i++) {
        request.shared.outer_stream = node->op->primitive == PRIM_IF ? branch_stream(stream, i == 0) : stream;
        caller->control->bodies[i] = plan_procedure(&request);
    }
}

/* Bodies are planned last, when it is known which of their results are read. */
static const Procedure *plan_procedure(const ProcedureRequest *request)
{
    const Graph *graph = request->graph;
    Scratch lasting, scratch; /* for all attempts, and for one */
    Blame blame = {.arena = scratch_begin(graph->env, &lasting)};
    blame.nodes = graph_order(graph, blame.arena);
    blame.fallbacks = NEW_ARRAY(blame.arena, const char *, graph->node_count);
    for (int i = 0; request->engine == ENGINE_REFERENCE && i < graph->node_count; i++)
        blame.fallbacks[i] = "it was asked for";
    PlanAttempt attempt = {request->shared, request->caller, blame.nodes, request->donated};
    Planner *planner = &attempt.planner;
    planner->arena = scratch_begin(graph->env, &scratch);
    planner->graph = graph;
    planner->procedure = plan_add_procedure(planner->plan, graph);
    planner->fallbacks = blame.fallbacks;
    walk_until_planned(&attempt, &blame);
    for (int i = 0; i < planner->kernels.count; i++)
        if (planner->kernels.items[i]->live && planner->kernels.items[i]->control)
            plan_bodies(planner, *request, planner->kernels.items[i]);
    scratch_end(&scratch);
    scratch_end(&lasting);
    return planner->procedure;
}

Plan *plan_graph(const Graph *graph, const Target *target, Engine engine, Ints donated, Arena *constants)
{
    Site site = graph->env->site;
    Planner shared = {.env = graph->env,
                      .constants = constants,
                      .plan = plan_begin(graph->context),
                      .target = target,
                      .zero = dim_const(graph, 0),
                      .one = dim_const(graph, 1),
                      .evaluation_budget = MAX_FOLDING_WORK};
    plan_procedure(&(ProcedureRequest){graph, NULL, engine, shared, donated});
    graph->env->site = site;
    return plan_keep(shared.plan);
}
