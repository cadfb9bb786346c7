#include "report/cost.h"

#include "ir/lists.h"
#include "report/activations.h"
#include "report/bodies.h"
#include "report/flops.h"

#include <string.h>

typedef struct Parameters {
    Arena *arena;
    Map seen;    /* functions, and the bytes of weights */
    Map by_name; /* the constants so far */
    int64_t total;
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
    Tensor shape;
    return namesake && namesake->graph != constant->graph && type_same(namesake->type, constant->type) &&
           namesake->known.bytes && constant->known.bytes &&
           namesake->known.filled == constant->known.filled && type_is_static(constant->type, &shape) &&
           tensor_count(&shape) <= MAX_KNOWN_ELEMENTS &&
           memcmp(namesake->known.bytes, constant->known.bytes,
                  dtype_bytes(shape.dtype, constant->known.filled ? 1 : tensor_count(&shape))) == 0;
}

/* Scalars, indices and masks are no parameters, and neither is what an op such as ConstantOfShape fills. */
static bool is_parameter(const Node *node, Tensor *shape)
{
    Value value = node->results[0];
    DType dtype = dtype_unpacked(dtype_of(value));
    bool is_written = !value->known.filled || (node->site.op && strcmp(node->site.op, "const") == 0);
    return node->op->primitive == PRIM_CONST && is_written && rank_of(value) &&
           (dtype_is_float(dtype) || dtype == I8 || dtype == U8) && type_is_static(value->type, shape);
}

static void count_parameters(Parameters *parameters, const Graph *graph)
{
    if (map_get(&parameters->seen, graph))
        return;
    map_put(parameters->arena, &parameters->seen, graph, graph);
    Nodes order = graph_order(graph, parameters->arena);
    for (int at = 0; at < order.count; at++) {
        const Node *node = order.items[at];
        const Graph *functions[MOST_FUNCTIONS];
        Tensor shape;
        if (is_parameter(node, &shape) && !is_repeated(parameters, node->results[0]))
            parameters->total = checked_add(graph->env, parameters->total, tensor_count(&shape));
        for (int i = 0, count = node_functions(node, functions); i < count; i++)
            count_parameters(parameters, functions[i]);
    }
}

static void estimate_all(void *argument)
{
    Estimate *estimate = argument;
    const Graph *graph = estimate->graph;
    graph_require_supported(graph);
    Scratch scratch;
    estimate->scratch = scratch_begin(graph->env, &scratch);
    Parameters parameters = {.arena = estimate->scratch};
    count_parameters(&parameters, graph);
    estimate->cost.parameters = parameters.total;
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
    Estimate estimate = {.arena = arena, .graph = graph, .typical = typical, .decompose = decompose};
    if (protect(env, estimate_all, &estimate))
        return estimate.cost;
    if (env->error.status == STATUS_NO_MEMORY)
        fail_raise(env);
    return (Cost){.problem = arena_format(arena, "%s", env->error.message)};
}
