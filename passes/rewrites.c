/* What several rewrites share. */
#include "passes/rewrites.h"

Graph *rewrite_with_own_facts(const Graph *graph, const Rewrite *rewrite)
{
    Cleanup cleanup;
    defer(graph->env, &cleanup, release_facts, rewrite->facts);
    Graph *result = graph_rewrite(graph, rewrite);
    defer_run(graph->env, &cleanup);
    return result;
}

size_t known_size(Value value)
{
    Tensor tensor;
    bool whole = !value->known.filled && type_is_static(value->type, &tensor);
    return dtype_size(value->type.dtype) * (whole ? (size_t)tensor_count(&tensor) : 1);
}
