#include "passes/expose.h"

#include "ir/build/builder.h"
#include "passes/rewrites.h"

#include <string.h>

typedef struct ExposedWeight {
    Value source;
    bool is_passed; /* some function has it, so all get it as a parameter */
} ExposedWeight;

typedef struct Weights {
    Arena *arena;
    ExposedWeight *items;
    int count;
    Map by_name; /* the name of a constant, to its ExposedWeight */
} Weights;

/* The rewrite of one function. */
typedef struct Exposure {
    const Weights *weights;
    bool is_entry;
    Value *values; /* for each weight, once the first has been needed */
} Exposure;

static bool same_elements(Value a, Value b)
{
    if (!a->known.bytes || !b->known.bytes)
        return a->known.missing && b->known.missing;
    return dtype_of(a) == dtype_of(b) && a->known.filled == b->known.filled &&
           known_size(a) == known_size(b) &&
           (a->known.bytes == b->known.bytes || memcmp(a->known.bytes, b->known.bytes, known_size(a)) == 0);
}

static ExposedWeight *weight_of(const Weights *weights, const Node *node)
{
    Value value = node->results[0];
    bool is_named = node->op->primitive == PRIM_CONST && value->name;
    ExposedWeight *weight = is_named ? map_get_string(&weights->by_name, value->name) : NULL;
    if (!weight || !same_elements(weight->source, value))
        return NULL;
    bool is_static = type_static_count(value->type) >= 0 && type_static_count(weight->source->type) >= 0;
    return !is_static || type_same(value->type, weight->source->type) ? weight : NULL;
}

/* A function has symbols of its own, so the same dim need not be the same size there. */
static void check_static(Value weight)
{
    if (type_static_count(weight->type) < 0)
        fail_as(weight->graph->env, STATUS_UNSUPPORTED,
                "a gradient by '%.200s', which has a symbolic shape and is used in @%.200s", weight->name,
                weight->graph->name);
}

static void find_passed_weights(const Weights *weights, const Graph *entry)
{
    Nodes nodes = graph_all_nodes(entry, weights->arena);
    for (int i = 0; i < nodes.count; i++) {
        ExposedWeight *weight = nodes.items[i]->graph == entry ? NULL : weight_of(weights, nodes.items[i]);
        if (weight) {
            check_static(nodes.items[i]->results[0]);
            weight->is_passed = true;
        }
    }
}

static Value add_parameter(Graph *function, Value weight)
{
    const char *name = weight->name;
    while (graph_find_input(function, name))
        name = arena_format(&function->arena, "%s_", name);
    return graph_add_input(function, name, weight->type);
}

/* The passes leave alone what is marked as variable. They would fold a weight into other constants, where a
 * second derivative would miss it. */
static void add_weights(Exposure *exposure, Graph *graph)
{
    const Weights *weights = exposure->weights;
    if (exposure->values)
        return;
    exposure->values = NEW_ARRAY(weights->arena, Value, weights->count);
    for (int i = 0; i < weights->count; i++) {
        Value source = weights->items[i].source, *value = &exposure->values[i];
        if (!exposure->is_entry && !weights->items[i].is_passed)
            continue;
        if (source->node->op->primitive == PRIM_INPUT) {
            *value = graph_find_input(graph, source->name);
            continue;
        }
        Site site = graph->env->site;
        graph->env->site = source->node->site;
        *value =
            exposure->is_entry ? node_copy(graph, source->node, NULL).items[0] : add_parameter(graph, source);
        graph->env->site = site;
        (*value)->name = exposure->is_entry ? source->name : (*value)->name;
        (*value)->known.variable = true;
    }
}

static Values pass_weights(const Exposure *exposure, Graph *graph, const Node *old, const Value *operands)
{
    const Weights *weights = exposure->weights;
    Node wider = *old;
    Value *all = NEW_ARRAY(weights->arena, Value, old->operand_count + weights->count);
    for (int i = 0; i < old->operand_count; i++)
        all[i] = operands[i];
    for (int i = 0; i < weights->count; i++)
        if (weights->items[i].is_passed)
            all[wider.operand_count++] = exposure->values[i];
    return node_substitute(graph, &wider, all, NULL, NULL);
}

static Values expose_node(void *user, Graph *graph, const Node *old, const Value *operands)
{
    Exposure *exposure = user;
    add_weights(exposure, graph);
    const ExposedWeight *weight = weight_of(exposure->weights, old);
    if (weight) {
        Value value = exposure->values[weight - exposure->weights->items];
        if (!type_same(value->type, old->results[0]->type))
            check_static(weight->source);
        return only_result(value);
    }
    Values results = primitive_is_control(old->op->primitive) ? pass_weights(exposure, graph, old, operands)
                                                              : node_copy(graph, old, operands);
    for (int i = 0; i < old->operand_count; i++)
        for (int k = 0; operands[i] && operands[i]->known.variable && k < results.count; k++)
            results.items[k]->known.variable = true;
    return results;
}

static Graph *expose_function(void *user, const Graph *function);

static Graph *expose(Exposure *exposure, const Graph *old)
{
    Graph *graph =
        graph_rewrite(old, &(Rewrite){.node = expose_node, .function = expose_function, .user = exposure});
    add_weights(exposure, graph);
    return graph;
}

static Graph *expose_function(void *user, const Graph *function)
{
    return expose(&(Exposure){.weights = ((const Exposure *)user)->weights}, function);
}

Graph *expose_variables(const Graph *primitives, const Graph *source, Value *variables, int count)
{
    Scratch scratch;
    Arena *arena = scratch_begin(source->env, &scratch);
    Weights weights = {.arena = arena, .items = NEW_ARRAY(arena, ExposedWeight, count)};
    int *positions = NEW_ARRAY(arena, int, count);
    for (int i = 0; i < count; i++) {
        bool is_constant = variables[i]->node->op->primitive == PRIM_CONST;
        ExposedWeight *weight = is_constant ? map_get_string(&weights.by_name, variables[i]->name) : NULL;
        if (variables[i]->graph != source)
            check_static(variables[i]);
        if (!weight) {
            weight = &weights.items[weights.count++];
            weight->source = variables[i];
        }
        if (is_constant)
            map_put_string(arena, &weights.by_name, variables[i]->name, weight);
        positions[i] = (int)(weight - weights.items);
    }
    find_passed_weights(&weights, primitives);
    Exposure entry = {.weights = &weights, .is_entry = true};
    Graph *result = expose(&entry, primitives);
    for (int i = 0; i < count; i++)
        variables[i] = entry.values[positions[i]];
    scratch_end(&scratch);
    return result;
}
