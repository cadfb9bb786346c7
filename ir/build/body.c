#include "ir/build/body.h"

#include "ir/build/rewrite.h"
#include "ir/build/shorthands.h"
#include "ir/building.h"
#include "ir/graph_facts.h"

enum { MOST_TRACED_NODES = 32 };

typedef struct OpenBody {
    Graph *parent;
    int outer_symbols, outer_facts; /* how many it started with */
    Map inner_of, outer_of;         /* between a value of the parent and what stands for it in the body */
    Map used;                       /* while it is closed: the symbols that it needs */
    int next_suffix;
} OpenBody;

static int nesting_of(const Graph *graph)
{
    return graph->building->open ? nesting_of(graph->building->open->parent) + 1 : 0;
}

Graph *body_begin(Graph *parent, const char *name)
{
    if (nesting_of(parent) >= MAX_FUNCTION_DEPTH)
        fail(parent->env, "branches and loops nest deeper than the limit of %d", MAX_FUNCTION_DEPTH);
    Graph *body = graph_begin(parent->context, name, NULL);
    Facts *facts = facts_clone(parent->facts);
    facts_release(body->facts);
    body->facts = facts;
    body->building->open = NEW(&body->arena, OpenBody);
    *body->building->open = (OpenBody){
        .parent = parent, .outer_symbols = facts_symbol_count(facts), .outer_facts = facts_count(facts)};
    builder_decompose(body, parent->building->decomposes, parent->building->decomposes_user);
    return body;
}

void body_assume(Graph *body, Pred pred)
{
    graph_add_fact(body, pred, FACT_DECLARED, NULL);
}

static const char *suffixed(Graph *body, const char *name)
{
    return arena_format(&body->arena, "%s.%d", name, ++body->building->open->next_suffix);
}

Value body_add_parameter(Graph *body, const char *name, Type type)
{
    const char *chosen = name ? name : suffixed(body, "x");
    while (graph_find_input(body, chosen))
        chosen = suffixed(body, name ? name : "x");
    return graph_add_input(body, chosen, type);
}

static void move_parameter(Graph *body, Value parameter, int position)
{
    body->inputs.items[position] = parameter;
    *(int *)map_get_string(&body->building->input_of_name, parameter->name) = position;
}

void body_drop_parameter(Graph *body, int position)
{
    body->inputs.count--;
    for (int i = position; i < body->inputs.count; i++)
        move_parameter(body, body->inputs.items[i + 1], i);
}

/* A failure may have taken a parameter back since. */
static Value earlier_capture(const Graph *body, Value outer)
{
    Value inner = map_get(&body->building->open->inner_of, outer);
    bool is_parameter = inner && inner->node->op->primitive == PRIM_INPUT;
    return is_parameter && graph_find_input(body, inner->name) != inner ? NULL : inner;
}

static Value as_parameter(Graph *body, Value outer)
{
    OpenBody *open = body->building->open;
    Value inner = earlier_capture(body, outer);
    if (inner && inner->node->op->primitive == PRIM_INPUT)
        return inner;
    inner = body_add_parameter(body, outer->name, outer->type);
    map_put(&body->arena, &open->inner_of, outer, inner);
    map_put(&body->arena, &open->outer_of, inner, outer);
    return inner;
}

/* Larger constants are passed, so that a weight is stored once and has one name. A weight that has a gradient
 * is passed whatever its size. */
static Value as_constant(Graph *body, Value outer)
{
    if (outer->known.variable)
        return NULL;
    Value constant = ConstantFromKnown(body, outer);
    Dims elements;
    if (constant || dtype_of(outer) != BOOL || known_small_count(outer->type) < 0 ||
        !known_dims(outer, &elements))
        return constant;
    /* Only integers can hold symbols. */
    return Cast(ConstantDims(body, type_with(I64, shape_of(outer)), elements.items), BOOL);
}

/* Whether a float is computed from constants that have no names, so that no gradient can be asked of it. */
static bool is_from_unnamed_constants(Value x, int *budget)
{
    if (!x || !dtype_is_float(dtype_of(x)))
        return true;
    bool nameless = --*budget >= 0 && !(x->node->op->primitive == PRIM_CONST && x->name);
    for (int i = 0; nameless && i < x->node->operand_count; i++)
        nameless = is_from_unnamed_constants(x->node->operands[i], budget);
    return nameless;
}

/* The copy of a constant keeps its name, by which a gradient finds it. The copy of exp(w) would hide a use of
 * w. */
static bool may_copy(Value outer)
{
    int budget = MOST_TRACED_NODES;
    return outer->node->op->primitive == PRIM_CONST || is_from_unnamed_constants(outer, &budget);
}

Value capture(Graph *graph, Value value)
{
    if (!value || value->graph == graph)
        return value;
    OpenBody *open = graph->building->open;
    if (!open)
        fail_as(graph->env, STATUS_USAGE, "a value belongs to no graph around this one");
    Value outer = capture(open->parent, value), inner = earlier_capture(graph, outer);
    if (inner)
        return inner;
    inner = may_copy(outer) ? as_constant(graph, outer) : NULL;
    if (!inner)
        return as_parameter(graph, outer);
    inner->name = outer->node->op->primitive == PRIM_CONST ? outer->name : NULL;
    map_put(&graph->arena, &open->inner_of, outer, inner);
    return inner;
}

Values capture_all(Graph *graph, Values values)
{
    Value *items = NEW_ARRAY(builder_arena(graph), Value, values.count);
    for (int i = 0; i < values.count; i++)
        items[i] = capture(graph, values.items[i]);
    return (Values){items, values.count};
}

Value before_capture(Value value)
{
    const OpenBody *open = value->graph->building->open;
    Value outer = open ? map_get(&open->outer_of, value) : NULL;
    return outer ? before_capture(outer) : value;
}

void body_return(Graph *body, Value value)
{
    value = capture(body, value);
    const char *name = value->name ? value->name : suffixed(body, "y");
    while (map_get(&body->building->output_of_name, intern(body->context, name)))
        name = suffixed(body, value->name ? value->name : "y");
    graph_add_output(body, name, value);
}

bool graph_has_symbols_of(const Graph *graph, Dim dim)
{
    Dims symbols = dim_symbols(dim);
    for (int i = 0; i < symbols.count; i++)
        if (!facts_find_symbol(graph->facts, dim_symbol_name(symbols.items[i])))
            return false;
    return true;
}

static void note_used(void *user, Dim symbol)
{
    Graph *body = user;
    map_put(&body->arena, &body->building->open->used, symbol, symbol);
}

static void find_used_symbols(Graph *body, Arena *arena)
{
    Nodes order = graph_source_order(body, arena);
    for (int i = 0; i < order.count; i++)
        node_visit_symbols(order.items[i], note_used, body);
    for (int i = body->building->open->outer_facts; i < facts_count(body->facts); i++)
        pred_visit_symbols(facts_get(body->facts, i)->pred, note_used, body);
}

/* Whether a parameter's dim gives the symbol: alone, or as P in P + i where the rest is bound. */
static bool is_bound(const Graph *body, const Map *bound, Dim symbol)
{
    for (int i = 0; i < body->inputs.count; i++)
        for (int axis = 0; axis < rank_of(body->inputs.items[i]); axis++) {
            int64_t coefficient;
            Dim rest;
            if (dim_linear_in(dim_of(body->inputs.items[i], axis), symbol, &coefficient, &rest) &&
                dims_all_in(dim_symbols(rest), bound))
                return true;
        }
    return false;
}

static void add_size_parameters(Graph *body, Arena *arena)
{
    OpenBody *open = body->building->open;
    Map bound = {0};
    for (int i = 0; i < body->inputs.count; i++)
        for (int axis = 0; axis < rank_of(body->inputs.items[i]); axis++)
            map_put(arena, &bound, dim_of(body->inputs.items[i], axis), body);
    for (int i = 0; i < open->outer_symbols; i++) {
        Dim symbol = facts_symbol(body->facts, i)->dim;
        if (!map_get(&open->used, symbol) || map_get(&bound, symbol))
            continue;
        if (!is_bound(body, &bound, symbol)) {
            Value size = Full(open->parent, BOOL, DIMS(symbol, dim_like(symbol, 0)), 0);
            size->name = intern(body->context, dim_symbol_name(symbol));
            as_parameter(body, size);
        }
        map_put(arena, &bound, symbol, body);
    }
}

/* The parent has checked a constraint on its data-dependent symbols before the body gets them. So in the body
 * they are input symbols, and the constraint is a plain fact. */
static void keep_own_facts(Graph *body)
{
    const OpenBody *open = body->building->open;
    Facts *all = body->facts;
    body->facts = facts_new(body->pool);
    Cleanup cleanup;
    defer(body->env, &cleanup, release_facts, all);
    for (int i = 0; i < facts_symbol_count(all); i++) {
        const Symbol *symbol = facts_symbol(all, i);
        if (map_get(&open->used, symbol->dim))
            facts_declare(body->facts, symbol->name, i >= open->outer_symbols && symbol->from_data);
    }
    Site site = body->env->site;
    for (int i = 0; i < facts_count(all); i++) {
        const Fact *fact = facts_get(all, i);
        body->env->site = fact->origin;
        if (dims_all_in(pred_symbols(fact->pred), &open->used))
            facts_add(body->facts, fact->pred, i < open->outer_facts ? FACT_DECLARED : fact->kind,
                      fact->reason);
    }
    body->env->site = site;
    defer_run(body->env, &cleanup);
}

typedef struct Captures {
    VEC(Value) values;
    Map seen;
} Captures;

static void collect_captures(const Graph *body, Arena *arena, Captures *captures)
{
    for (int i = 0; i < body->inputs.count; i++) {
        Value outer = map_get(&body->building->open->outer_of, body->inputs.items[i]);
        if (!outer || map_get(&captures->seen, outer))
            continue;
        map_put(arena, &captures->seen, outer, outer);
        PUSH(arena, &captures->values, outer);
    }
}

/* Makes the captured parameters those for `captures`, in their order. */
static void take_captures(Graph *body, Arena *arena, const Captures *captures)
{
    Value *parameters = NEW_ARRAY(arena, Value, captures->values.count);
    for (int i = 0; i < captures->values.count; i++)
        parameters[i] = as_parameter(body, captures->values.items[i]);
    int first = body->inputs.count - captures->values.count;
    for (int i = 0; i < captures->values.count; i++)
        move_parameter(body, parameters[i], first + i);
}

/* A constant that was captured and then not read would still be saved with the model. */
static void drop_unread_constants(Graph *body, Arena *arena)
{
    const bool *is_read = graph_read_values(body, graph_source_order(body, arena), arena);
    for (int i = body->inputs.count - 1; i >= 0; i--) {
        Value parameter = body->inputs.items[i], origin = before_capture(parameter);
        if (!is_read[parameter->id] && origin->node->op->primitive == PRIM_CONST)
            body_drop_parameter(body, i);
    }
}

Values bodies_close(Graph *const *bodies, int count)
{
    Graph *parent = bodies[0]->building->open->parent;
    Scratch scratch;
    Arena *arena = scratch_begin(parent->env, &scratch);
    Captures captures = {0};
    for (int i = 0; i < count; i++) {
        drop_unread_constants(bodies[i], arena);
        collect_captures(bodies[i], arena, &captures);
    }
    for (int i = 0; i < count; i++) {
        take_captures(bodies[i], arena, &captures);
        find_used_symbols(bodies[i], arena);
        add_size_parameters(bodies[i], arena);
        collect_captures(bodies[i], arena, &captures);
    }
    for (int i = 0; i < count; i++) {
        take_captures(bodies[i], arena, &captures);
        find_used_symbols(bodies[i], arena);
        keep_own_facts(bodies[i]);
        bodies[i]->building->open = NULL;
        builder_decompose(bodies[i], NULL, NULL);
    }
    Values operands =
        values_copy(builder_arena(parent), (Values){captures.values.items, captures.values.count});
    scratch_end(&scratch);
    return operands;
}
