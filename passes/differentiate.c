/* Finds what a gradient is asked of and by, copies the graph as primitives, and hands that to the tape. */
#include "passes/differentiate.h"

#include "base/nearest.h"
#include "decomp/derivative/tape.h"
#include "ir/build/shorthands.h"
#include "ir/graph_facts.h"
#include "passes/absorption.h"
#include "passes/decompose.h"
#include "passes/expose.h"

#include <string.h>

static bool is_constant(Value value)
{
    return value && value->node->op->primitive == PRIM_CONST;
}

/* The inputs and the named constants. Of those that share a name, the first counts, and those of a
 * graph come before those of its functions. */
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

/* A constant may have several names in the source, and has only the first of them itself. */
static void add_source_names(Arena *arena, Variables *variables, const Graph *graph)
{
    for (int i = 0; i < graph->source_values.count; i++) {
        SourceValue source = graph->source_values.items[i];
        if (is_constant(source.value))
            add_variable(arena, variables, source.name, source.value);
    }
}

static Variables variables_of(const Graph *graph, Arena *arena)
{
    Variables variables = {0};
    for (int i = 0; i < graph->inputs.count; i++)
        add_variable(arena, &variables, graph->inputs.items[i]->name, graph->inputs.items[i]);
    Nodes nodes = graph_all_nodes(graph, arena);
    for (int i = 0; i < nodes.count; i++) {
        const Node *node = nodes.items[i];
        if (i == 0 || node->graph != nodes.items[i - 1]->graph)
            add_source_names(arena, &variables, node->graph);
        if (node->op->primitive == PRIM_CONST)
            add_variable(arena, &variables, node->results[0]->name, node->results[0]);
    }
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

static _Noreturn void fail_unknown_output(const Graph *graph, const char *name)
{
    Nearest nearest = {.wanted = name};
    for (int i = 0; i < graph->outputs.count; i++)
        nearest_offer(&nearest, graph->outputs.items[i].name);
    fail_unknown(graph->env, STATUS_INVALID, "output", &nearest);
}

/* Their positions. */
static const int *chosen_outputs(const Graph *graph, Arena *arena, NameList names)
{
    if (graph->outputs.count == 0)
        fail(graph->env, "the function has no output to differentiate");
    Map by_name = {0};
    for (int i = graph->outputs.count - 1; i >= 0; i--)
        map_put_string(arena, &by_name, graph->outputs.items[i].name, &graph->outputs.items[i]);
    int *chosen = NEW_ARRAY(arena, int, MAX(names.count, 1));
    bool *is_chosen = NEW_ARRAY(arena, bool, graph->outputs.count);
    for (int i = 0; i < MAX(names.count, 1); i++) {
        const char *name = names.count ? names.items[i] : graph->outputs.items[0].name;
        const Output *output = map_get_string(&by_name, name);
        if (!output)
            fail_unknown_output(graph, name);
        check_float(output->value, name);
        chosen[i] = (int)(output - graph->outputs.items);
        if (is_chosen[chosen[i]])
            fail_as(graph->env, STATUS_USAGE, "the output '%s' is named twice", name);
        is_chosen[chosen[i]] = true;
    }
    return chosen;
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
    Site site = graph->env->site;
    graph->env->site = y->node->site;
    require_shape(seed, shape_of(y), name);
    seed = Reshape(seed, shape_of(y));
    graph->env->site = site;
    return seed;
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

static void return_gradients(const Tape *tape, NameList names, const Value *variables)
{
    Graph *graph = tape->graph;
    Map taken = {0};
    for (int i = 0; i < graph->outputs.count; i++)
        map_put_string(tape->arena, &taken, graph->outputs.items[i].name, graph->outputs.items[i].value);
    for (int i = 0; i < names.count; i++)
        graph_add_output(graph, gradient_name(tape->arena, &taken, names.items[i]),
                         tape_gradient(tape, variables[i]));
}

Graph *differentiate(const Graph *graph, const GradientRequest *request)
{
    graph_require_supported(graph);
    Scratch scratch;
    Arena *arena = scratch_begin(graph->env, &scratch);
    const int *of = chosen_outputs(graph, arena, request->of);
    Value *variables = chosen_variables(graph, arena, request->wrt);

    Graph *primitives = decompose_all(graph);
    Graph *result = expose_variables(primitives, graph, variables, request->wrt.count);
    graph_free(primitives);
    Tape tape = tape_new(arena, result);
    for (int i = 0; i < request->wrt.count; i++)
        tape.varies[variables[i]->id] = true;
    tape_mark_varying(&tape);
    Map taken = {0};
    for (int i = 0; i < result->inputs.count; i++)
        map_put_string(arena, &taken, result->inputs.items[i]->name, result->inputs.items[i]);
    for (int i = 0; i < MAX(request->of.count, 1); i++) {
        Output y = result->outputs.items[of[i]];
        tape_add_gradient(&tape, y.value, add_seed(result, gradient_name(arena, &taken, y.name), y.value));
    }
    tape_sweep_back(&tape);

    if (!request->with_outputs)
        result->outputs.count = result->updates.count = 0;
    return_gradients(&tape, request->wrt, variables);
    scratch_end(&scratch);
    return result;
}
