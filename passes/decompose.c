/* Replaces composites by what their rules build. The builder applies the rules, also to what rules emit. */
#include "passes/decompose.h"

#include "ir/build/builder.h"
#include "passes/rewrites.h"

#include <string.h>

static bool is_among(const char *name, NameList names)
{
    for (int i = 0; i < names.count; i++)
        if (strcmp(name, names.items[i]) == 0)
            return true;
    return false;
}

static bool is_chosen(void *user, const OpDef *op)
{
    const PassOptions *options = user;
    return !is_among(op->name, options->keep) && (!options->only.count || is_among(op->name, options->only));
}

/* A short op, such as a cubic `grid_sample`, may become thousands of nodes, and a file may repeat it. */
static void check_growth(int64_t nodes, const Graph *old)
{
    if (nodes - DECOMPOSED_NODES_EACH * (old->node_count + old->function_nodes) > MAX_DECOMPOSED_NODES)
        fail(old->env, "decomposing passes the limit of %d nodes, and %d more for each node of the model",
             MAX_DECOMPOSED_NODES, DECOMPOSED_NODES_EACH);
}

static Values decompose_node(void *options, Graph *graph, const Node *old, const Value *operands)
{
    if (old->op->primitive != PRIM_NONE || !is_chosen(options, old->op))
        return node_copy(graph, old, operands);
    builder_decompose(graph, is_chosen, options);
    Values results = node_copy(graph, old, operands);
    builder_decompose(graph, NULL, NULL);
    check_growth(graph->node_count, old->graph);
    return results;
}

static Graph *decompose_function(void *options, const Graph *function)
{
    return graph_rewrite(function,
                         &(Rewrite){.node = decompose_node, .function = decompose_function, .user = options});
}

Graph *decompose_composites(const Graph *graph, const PassOptions *options)
{
    PassOptions chosen = *options;
    return decompose_function(&chosen, graph);
}

Graph *decompose_all(const Graph *graph)
{
    return decompose_composites(graph, &(PassOptions){0});
}
