/* Reverse-mode differentiation. The graph is copied as primitives; a sweep forwards marks the values that
 * vary with the chosen ones, and a sweep backwards builds the gradients of just those. */
#include "passes/differentiate.h"

#include "base/nearest.h"
#include "decomp/derivative/derivative.h"
#include "ir/build/shorthands.h"
#include "ir/graph_facts.h"
#include "passes/absorption.h"
#include "passes/decompose.h"
#include "passes/rewrites.h"

#include <string.h>

/* The forward graph in primitives, and what the sweeps know of each of its values, by id. The values that the
 * derivatives build have no entries. */
typedef struct Tape {
    Graph *graph;
    Arena *arena;
    Nodes order;
    bool *varies;
    Value *gradients;
} Tape;

static bool is_constant(Value value)
{
    return value && value->node->op->primitive == PRIM_CONST;
}

/* The inputs and the named constants. Of those that share a name, the first counts. */
typedef struct Variables {
    Map by_name;
    VEC(const char *) names;
} Variables;

static void add_variable(Arena *arena, Variables *variables, const char *name, Value value)
{
    if (!name || map_get_string(&variables->by_name, name))
        return;
    map_put_string(arena, &variables->by_name, name, value);
    PUSH(arena, &variables->names, name);
}

static Variables variables_of(const Graph *graph, Arena *arena)
{
    Variables variables = {0};
    for (int i = 0; i < graph->inputs.count; i++)
        add_variable(arena, &variables, graph->inputs.items[i]->name, graph->inputs.items[i]);
    for (int i = 0; i < graph->source_values.count; i++)
        if (is_constant(graph->source_values.items[i].value))
            add_variable(arena, &variables, graph->source_values.items[i].name,
                         graph->source_values.items[i].value);
    Nodes order = graph_order(graph, arena);
    for (int i = 0; i < order.count; i++)
        if (order.items[i]->op->primitive == PRIM_CONST)
            add_variable(arena, &variables, order.items[i]->results[0]->name, order.items[i]->results[0]);
    return variables;
}

static void check_float(Value value, const char *name)
{
    if (!dtype_is_float(dtype_of(value)))
        fail(value->graph->env, "'%s' is %s, and only floats have gradients", name,
             dtype_name(dtype_of(value)));
}

static _Noreturn void fail_absent(Arena *arena, const Variables *variables, const char *name)
{
    Env *env = arena->env;
    if (map_get_string(&variables->by_name, arena_format(arena, "%s" ABSORBED_SUFFIX, name))) {
        fail_begin(env, STATUS_INVALID, "the weight '%.200s' was merged with other constants by a pass",
                   name);
        error_note(&env->error, "help", "take the gradient of the source model, and compile that");
        fail_raise(env);
    }
    Nearest nearest = {.wanted = name};
    for (int i = 0; i < variables->names.count; i++)
        nearest_offer(&nearest, variables->names.items[i]);
    fail_unknown(env, STATUS_INVALID, "input or weight", &nearest);
}

static Value find_variable(Arena *arena, const Variables *variables, const char *name)
{
    Value value = map_get_string(&variables->by_name, name);
    if (!value)
        fail_absent(arena, variables, name);
    check_float(value, name);
    for (int axis = 0; axis < rank_of(value); axis++)
        if (graph_depends_on_data(value->graph, dim_of(value, axis)))
            fail(arena->env, "the size of '%.200s' depends on data, so it is no weight", name);
    return value;
}

static Value *chosen_variables(const Graph *graph, Arena *arena, NameList wrt)
{
    if (wrt.count == 0)
        fail_as(graph->env, STATUS_USAGE, "name at least one input or weight to differentiate by");
    Variables variables = variables_of(graph, arena);
    Value *chosen = NEW_ARRAY(arena, Value, wrt.count);
    Map seen = {0};
    for (int i = 0; i < wrt.count; i++) {
        if (map_get_string(&seen, wrt.items[i]))
            fail_as(graph->env, STATUS_USAGE, "the gradient of '%s' is asked for twice", wrt.items[i]);
        chosen[i] = find_variable(arena, &variables, wrt.items[i]);
        map_put_string(arena, &seen, wrt.items[i], chosen[i]);
    }
    return chosen;
}

static int chosen_output(const Graph *graph, const char *name)
{
    if (graph->outputs.count == 0)
        fail(graph->env, "the function has no output to differentiate");
    Nearest nearest = {.wanted = name};
    for (int i = 0; i < graph->outputs.count; i++) {
        Output output = graph->outputs.items[i];
        if (!name || strcmp(output.name, name) == 0) {
            check_float(output.value, output.name);
            return i;
        }
        nearest_offer(&nearest, output.name);
    }
    fail_unknown(graph->env, STATUS_INVALID, "output", &nearest);
}

/* The input that brings the gradient of y. A size that depends on data cannot stand in an input's type, so a
 * new symbol takes its place, and must equal it. */
static Value add_seed(Graph *graph, const char *name, Value y)
{
    Dim dims[MAX_RANK];
    for (int axis = 0; axis < rank_of(y); axis++) {
        bool from_data = graph_depends_on_data(graph, dim_of(y, axis));
        dims[axis] = from_data ? graph_declare_fresh(graph, false) : dim_of(y, axis);
    }
    Value seed = graph_add_input(graph, name, (Type){dtype_of(y), rank_of(y), dims});
    graph->env->site = y->node->site;
    require_shape(seed, shape_of(y), name);
    return Reshape(seed, shape_of(y));
}

/* Variation ends where a derivative is zero, as at a cast to an integer. It goes on through the bits of a
 * bitcast, so that a float made from them is refused and is not taken for a constant. */
static bool passes_variation(const Node *node, Value operand)
{
    DType result = dtype_of(node->results[0]);
    Differentiability kind = differentiability(node->op->primitive);
    if (kind == DERIVATIVE_UNDEFINED)
        return true;
    if (dtype_is_integer(dtype_of(operand)))
        return dtype_is_integer(result);
    return kind == DERIVATIVE_BY_RULE && dtype_is_float(result);
}

static void mark_varying(const Tape *tape)
{
    for (int n = 0; n < tape->order.count; n++) {
        const Node *node = tape->order.items[n];
        for (int i = 0; i < node->operand_count; i++)
            if (tape->varies[node->operands[i]->id] && passes_variation(node, node->operands[i]))
                tape->varies[node->results[0]->id] = true;
    }
}

/* Keeps the passes from folding a chosen weight into other constants, where a second derivative would miss
 * it. */
static void protect_weights(const Tape *tape)
{
    for (int n = 0; n < tape->order.count; n++) {
        const Node *node = tape->order.items[n];
        Value y = node->results[0];
        y->known.variable |= is_constant(y) && tape->varies[y->id];
        for (int i = 0; i < node->operand_count; i++)
            y->known.variable |= node->operands[i]->known.variable;
    }
}

static void backpropagate(const Tape *tape, const Node *node, Value gradient)
{
    Env *env = tape->graph->env;
    env->site = node->site;
    if (differentiability(node->op->primitive) != DERIVATIVE_BY_RULE)
        fail_as(env, STATUS_UNSUPPORTED, "the gradient has to pass through %s, which has no derivative",
                node->op->name);
    bool *wanted = NEW_ARRAY(tape->arena, bool, node->operand_count);
    Value *contributions = NEW_ARRAY(tape->arena, Value, node->operand_count);
    for (int i = 0; i < node->operand_count; i++)
        wanted[i] = tape->varies[node->operands[i]->id] && dtype_is_float(dtype_of(node->operands[i]));
    derive(node, gradient, wanted, contributions);
    for (int i = 0; i < node->operand_count; i++) {
        Value *total = &tape->gradients[node->operands[i]->id];
        if (contributions[i])
            *total = *total ? Reshape(Add(*total, contributions[i]), shape_of(contributions[i]))
                            : contributions[i];
    }
}

static void sweep_back(const Tape *tape)
{
    for (int n = tape->order.count - 1; n >= 0; n--) {
        const Node *node = tape->order.items[n];
        int id = node->results[0]->id;
        if (node->operand_count > 0 && tape->varies[id] && tape->gradients[id])
            backpropagate(tape, node, tape->gradients[id]);
    }
}

/* NAME_grad, or where that is taken, as it is in a higher derivative, NAME_grad_2 and so on. */
static const char *gradient_name(Arena *arena, Map *taken, const char *name)
{
    const char *chosen = arena_format(arena, "%s_grad", name);
    for (int number = 2; map_get_string(taken, chosen); number++)
        chosen = arena_format(arena, "%s_grad_%d", name, number);
    map_put_string(arena, taken, chosen, chosen);
    return chosen;
}

static const char *seed_name(Arena *arena, const Graph *graph, const char *output)
{
    Map taken = {0};
    for (int i = 0; i < graph->inputs.count; i++)
        map_put_string(arena, &taken, graph->inputs.items[i]->name, graph->inputs.items[i]);
    return gradient_name(arena, &taken, output);
}

/* A variable that the output does not reach has no copy, or no gradient, and gets zeros. */
static void return_gradients(const Tape *tape, NameList names, const Value *variables, const Value *copies)
{
    Graph *graph = tape->graph;
    Map taken = {0};
    for (int i = 0; i < graph->outputs.count; i++)
        map_put_string(tape->arena, &taken, graph->outputs.items[i].name, graph->outputs.items[i].value);
    for (int i = 0; i < names.count; i++) {
        Value copy = copies[variables[i]->id], gradient = copy ? tape->gradients[copy->id] : NULL;
        if (!gradient)
            gradient = Full(graph, dtype_of(variables[i]), shape_of(variables[i]), 0);
        graph_add_output(graph, gradient_name(tape->arena, &taken, names.items[i]), gradient);
    }
}

Graph *differentiate(const Graph *graph, const GradientRequest *request)
{
    graph_require_supported(graph);
    Site site = graph->env->site;
    Scratch scratch;
    Arena *arena = scratch_begin(graph->env, &scratch);
    int of = chosen_output(graph, request->of);
    Value *variables = chosen_variables(graph, arena, request->wrt);

    Value *copies = NEW_ARRAY(arena, Value, graph->value_count);
    Graph *result = graph_rewrite(graph, &(Rewrite){.node = copy_as_primitives, .new_values = copies});
    Tape tape = {.graph = result, .arena = arena, .order = graph_order(result, arena)};
    tape.varies = NEW_ARRAY(arena, bool, result->value_count);
    tape.gradients = NEW_ARRAY(arena, Value, result->value_count);
    for (int i = 0; i < request->wrt.count; i++)
        if (copies[variables[i]->id])
            tape.varies[copies[variables[i]->id]->id] = true;
    mark_varying(&tape);
    protect_weights(&tape);
    Output y = result->outputs.items[of];
    tape.gradients[y.value->id] = add_seed(result, seed_name(arena, result, y.name), y.value);
    sweep_back(&tape);
    graph->env->site = site;

    if (!request->with_outputs)
        result->outputs.count = result->updates.count = 0;
    return_gradients(&tape, request->wrt, variables, copies);
    scratch_end(&scratch);
    return result;
}
