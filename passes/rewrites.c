/* What several rewrites share. */
#include "passes/rewrites.h"

Graph *rewrite_with_own_facts(const Graph *graph, const Rewrite *rewrite)
{
    Cleanup cleanup;
    defer(graph->env, &cleanup, release_facts, rewrite->facts);
    Graph *result = graph_keep(graph_rewrite(graph, rewrite));
    defer_run(graph->env, &cleanup);
    graph_hold(result);
    return result;
}

Graph *outlive_scratch(Graph *graph, Scratch *scratch)
{
    graph_keep(graph);
    scratch_end(scratch);
    graph_hold(graph);
    return graph;
}

size_t known_size(Value value)
{
    Tensor tensor;
    bool whole = !value->known.filled && type_is_static(value->type, &tensor);
    return dtype_size(value->type.dtype) * (whole ? (size_t)tensor_count(&tensor) : 1);
}
