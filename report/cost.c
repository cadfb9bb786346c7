#include "report/cost.h"

#include "ir/equal_nodes.h"
#include "ir/lists.h"
#include "ir/walk.h"
#include "report/activations.h"
#include "report/flops.h"

#include <string.h>

typedef struct Parameters {
    Arena *arena;
    Map seen;    /* the bytes of weights */
    Map by_name; /* the constants so far */
} Parameters;

/* Constants over the same bytes, as tied embeddings are, count once. So do the copies that bodies get of a
 * small weight, which keep its name. */
static bool is_repeated(Parameters *parameters, Value constant)
{
    if (constant->known.blob) {
        if (map_get(&parameters->seen, constant->known.bytes))
            return true;
        map_put(parameters->arena, &parameters->seen, constant->known.bytes, constant);
    }
    if (!constant->name)
        return false;
    Value namesake = map_get_string(&parameters->by_name, constant->name);
    map_put_string(parameters->arena, &parameters->by_name, constant->name, constant);
    return namesake && namesake->graph != constant->graph && constant->known.bytes &&
           type_static_count(constant->type) <= MAX_KNOWN_ELEMENTS && same_constant(namesake, constant);
}

/* Scalars, indices and masks are no parameters, and neither is what an op such as ConstantOfShape fills. */
static bool is_parameter(const Node *node)
{
    Value value = node->results[0];
    DType dtype = dtype_unpacked(dtype_of(value));
    bool is_written = !value->known.filled || (node->site.op && strcmp(node->site.op, "const") == 0);
    return node->op->primitive == PRIM_CONST && is_written && rank_of(value) &&
           (dtype_is_float(dtype) || dtype == I8 || dtype == U8) && type_static_count(value->type) >= 0;
}

static int64_t count_parameters(Arena *arena, const Graph *graph)
{
    Parameters parameters = {.arena = arena};
    Nodes nodes = graph_all_nodes(graph, arena);
    int64_t total = 0;
    for (int i = 0; i < nodes.count; i++) {
        Value value = nodes.items[i]->results[0];
        if (is_parameter(nodes.items[i]) && !is_repeated(&parameters, value))
            total = checked_add(graph->env, total, type_static_count(value->type));
    }
    return total;
}

static void estimate_all(void *argument)
{
    Estimate *estimate = argument;
    const Graph *graph = estimate->graph;
    graph_require_supported(graph);
    Scratch scratch;
    estimate->scratch = scratch_begin(graph->env, &scratch);
    estimate->cost.parameters = count_parameters(estimate->scratch, graph);
    find_peak_activations(estimate);
    arena_clear(estimate->scratch);
    Graph *primitives = estimate->decompose(graph);
    count_flops(estimate, primitives);
    graph_free(primitives);
    scratch_end(&scratch);
}

Cost estimate_cost(Arena *arena, const Graph *graph, SymbolSizes typical, Decomposer decompose)
{
    Env *env = graph->env;
    Estimate estimate = {.arena = arena, .graph = graph, .decompose = decompose};
    for (int i = 0; i < typical.count; i++)
        map_put(arena, &estimate.typical, typical.items[i].symbol, &typical.items[i].value);
    if (protect(env, estimate_all, &estimate))
        return estimate.cost;
    if (env->error.status == STATUS_NO_MEMORY)
        fail_raise(env);
    return (Cost){.problem = arena_format(arena, "%s", env->error.message)};
}
