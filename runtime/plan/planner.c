/* The walk over the graph, and getting a value into memory. */
#include "runtime/plan/group.h"
#include "runtime/reference/reference.h"

Draft *draft_new(Planner *planner, const StepKind *kind, const char *name)
{
    Draft *draft = NEW(planner->arena, Draft);
    *draft =
        (Draft){.kind = kind, .name = name, .site = planner->env->site, .sources = planner->env->site.op};
    PUSH(planner->arena, &planner->drafts, draft);
    return draft;
}

void draft_use(Planner *planner, Draft *draft, const Layout *layout, bool written)
{
    PUSH(planner->arena, &draft->uses, (Use){*layout, written});
}

void set_layout(Planner *planner, Value value, Layout layout)
{
    place_of(planner, value)->layout = COPY_ARRAY(planner->arena, Layout, &layout, 1);
}

Order order_of(const Planner *planner, Value x)
{
    const Place *place = place_of(planner, x);
    return place->layout  ? place->layout->order
           : place->fused ? fused_order(place->fused, rank_of(x))
                          : row_major();
}

Order result_order(const Planner *planner, Value y, Value x)
{
    return place_of(planner, y)->returned ? row_major() : order_of(planner, x);
}

/* A term that is a plain load needs no store, but a head has to run. */
static bool view_of_term(Planner *planner, Value value, Layout *view)
{
    const Fused *fused = place_of(planner, value)->fused;
    if (!fused_as_view(planner, fused, value->type, view))
        return false;
    group_close(planner, group_of(fused));
    return true;
}

Layout layout_of(Planner *planner, Value value)
{
    const Place *place = place_of(planner, value);
    if (place->missing)
        fail(planner->env, "%s", place->missing);
    if (place->layout)
        return *place->layout;
    Layout layout;
    if (!view_of_term(planner, value, &layout))
        layout = fused_store(planner, place->fused, value->type, fused_order(place->fused, rank_of(value)));
    set_layout(planner, value, layout);
    return layout;
}

void copy_into(Planner *planner, Value value, const Layout *to)
{
    if (planner->fuses && is_fusable(dtype_of(value))) {
        fused_store_into(planner, term_of(planner, value), to);
        return;
    }
    Layout from = layout_of(planner, value);
    Draft *draft = draft_new(planner, &copy_step, "copy");
    draft_use(planner, draft, to, true);
    draft_use(planner, draft, &from, false);
}

static Layout copy_of(Planner *planner, Value value, DType dtype, Order order)
{
    Layout copy = layout_new(planner, dtype, shape_of(value), order);
    copy_into(planner, value, &copy);
    return copy;
}

Layout packed_layout_of(Planner *planner, Value value, DType dtype, Order order)
{
    const Place *place = place_of(planner, value);
    bool same_type = dtype == dtype_of(value);
    Layout layout;
    if (place->fused && !place->layout) {
        if (!same_type || !view_of_term(planner, value, &layout) ||
            !layout_is_packed(planner, &layout, order))
            layout = fused_store(planner, place->fused, type_with(dtype, shape_of(value)), order);
    } else {
        layout = layout_of(planner, value);
        if (!same_type || !layout_is_packed(planner, &layout, order))
            return copy_of(planner, value, dtype, order);
    }
    if (same_type)
        set_layout(planner, value, layout);
    return layout;
}

Layout dense_layout_of(Planner *planner, Value value)
{
    Layout layout = packed_layout_of(planner, value, dtype_of(value), row_major());
    layout.strides = NULL;
    return layout;
}

Draft *add_simple_step(Planner *planner, const StepKind *kind, Value y, Order order, const Layout *a,
                       const Layout *b, Dims parameters)
{
    Layout result = layout_new(planner, dtype_of(y), shape_of(y), order);
    result.storage->raw_bools = a->storage->dtype == BOOL;
    Draft *draft = draft_new(planner, kind, y->node->op->name);
    draft_use(planner, draft, &result, true);
    draft_use(planner, draft, a, false);
    if (b)
        draft_use(planner, draft, b, false);
    draft->parameters =
        (Dims){COPY_ARRAY(planner->arena, Dim, parameters.items, parameters.count), parameters.count};
    set_layout(planner, y, result);
    return draft;
}

static void plan_reference(Planner *planner, const Node *node)
{
    Value y = node->results[0];
    Layout *operands = NEW_ARRAY(planner->arena, Layout, node->operand_count);
    for (int i = 0; i < node->operand_count; i++)
        operands[i] = dense_layout_of(planner, node->operands[i]);
    const ReferenceKernel *kernel = reference_prepare(&planner->program->arena, node);
    Layout result = layout_new(planner, dtype_of(y), shape_of(y), row_major());
    for (int measures = node->defines.count > 0; measures >= 0; measures--) {
        Draft *draft = draft_new(planner, measures ? &measure_step : &reference_step,
                                 measures ? "measure" : node->op->name);
        draft->detail = kernel;
        draft->parameters = reference_parameters(kernel);
        if (measures)
            draft->defines = node->defines.items[0];
        else
            draft_use(planner, draft, &result, true);
        for (int i = 0; i < node->operand_count; i++)
            draft_use(planner, draft, &operands[i], false);
    }
    set_layout(planner, y, result);
}

static bool plan_fast(Planner *planner, const Node *node)
{
    Primitive primitive = node->op->primitive;
    if (plan_by_evaluating(planner, node))
        return true;
    if (plan_unfused(planner, node))
        return true;
    if (primitive_is_pointwise(primitive))
        return plan_pointwise(planner, node);
    if (primitive_is_reduction(primitive))
        return plan_reduction(planner, node);
    return plan_movement(planner, node) || plan_contraction(planner, node);
}

static void plan_node(Planner *planner, const Node *node)
{
    Primitive primitive = node->op->primitive;
    planner->env->site = node->site;
    if (primitive == PRIM_NONE)
        fail_as(planner->env, STATUS_UNSUPPORTED,
                "'%s' is a composite op, and only primitives run: decompose it first", node->op->name);
    if (primitive == PRIM_CONST)
        plan_constant(planner, node);
    else if (primitive != PRIM_INPUT && !(planner->fuses && plan_fast(planner, node)))
        plan_reference(planner, node);
}

static Value returned_value(const Graph *graph, int index)
{
    int update = index - graph->outputs.count;
    return update < 0 ? graph->outputs.items[index].value : graph->updates.items[update].value;
}

/* An output has a buffer of the execution's, so an input or a constant is copied. A copy also writes true
 * as 1. */
static Layout plan_result(Planner *planner, Value value)
{
    planner->env->site = value->node->site;
    Layout layout = dense_layout_of(planner, value);
    if (layout.storage->kind == BUFFER_INPUT || layout.storage->kind == BUFFER_CONSTANT ||
        layout.storage->raw_bools) {
        set_layout(planner, value, layout);
        place_of(planner, value)->fused = NULL;
        layout = copy_of(planner, value, dtype_of(value), row_major());
    }
    layout.storage->kind = BUFFER_OUTPUT;
    layout.storage->live = true;
    return layout;
}

/* Groups wait for a reader, but a contraction that is only returned should not hold its operands to the end.
 */
static void store_if_final(Planner *planner, Value value)
{
    const Place *place = place_of(planner, value);
    if (place->returned && !place->readers && place->fused && group_of(place->fused)->head)
        dense_layout_of(planner, value);
}

static void place_inputs(Planner *planner)
{
    for (int i = 0; i < planner->graph->inputs.count; i++) {
        Value input = planner->graph->inputs.items[i];
        Layout layout = layout_new(planner, dtype_of(input), shape_of(input), row_major());
        layout.storage->kind = BUFFER_INPUT;
        layout.storage->input = i;
        set_layout(planner, input, layout);
    }
}

void plan_program(Program *program, const Graph *graph, Engine engine)
{
    Scratch scratch;
    Arena *arena = scratch_begin(graph->env, &scratch);
    Planner planner = {
        .env = graph->env,
        .arena = arena,
        .program = program,
        .graph = graph,
        .isa = isa_choose(),
        .fuses = engine == ENGINE_FUSED,
        .zero = dim_const(graph, 0),
        .one = dim_const(graph, 1),
        .evaluation_budget = MAX_FOLDING_WORK,
        .places = NEW_ARRAY(arena, Place, graph->value_count),
    };
    Nodes nodes = graph_order(graph, arena);
    int result_count = program->signature.output_count;
    for (int i = 0; i < result_count; i++)
        place_of(&planner, returned_value(graph, i))->returned = true;
    for (int i = 0; i < nodes.count; i++)
        for (int k = 0; k < nodes.items[i]->operand_count; k++)
            if (nodes.items[i]->operands[k])
                place_of(&planner, nodes.items[i]->operands[k])->readers++;

    place_inputs(&planner);
    for (int i = 0; i < nodes.count; i++) {
        plan_node(&planner, nodes.items[i]);
        store_if_final(&planner, nodes.items[i]->results[0]);
    }
    Layout *results = NEW_ARRAY(arena, Layout, result_count);
    for (int i = 0; i < result_count; i++)
        results[i] = plan_result(&planner, returned_value(graph, i));
    schedule(&planner, results);
    scratch_end(&scratch);
}
