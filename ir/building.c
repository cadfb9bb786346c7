/* Where a graph keeps its nodes, its constants, its functions, and the definers of its symbols. */
#include "ir/building.h"

#include "symshape/facts/checkpoint.h"

Arena *node_arena(Graph *graph)
{
    return graph->building->in_trial ? &graph->building->trial : &graph->arena;
}

void graph_share_blob(Graph *graph, Blob *blob)
{
    Building *building = graph->building;
    if (!blob || map_get(&building->held, blob))
        return;
    PUSH(&graph->arena, &building->blobs, blob_retain(blob));
    map_put(&graph->arena, &building->held, blob, blob);
}

void graph_share_function(Graph *graph, const Graph *function)
{
    Building *building = graph->building;
    if (map_get(&building->held, function))
        return;
    PUSH(&graph->arena, &building->functions, (Graph *)function);
    ((Graph *)function)->references++;
    map_put(&graph->arena, &building->held, function, function);
}

/* Thirty functions that each call the next one twice are a short file, but a billion nodes to compile. */
void graph_count_functions(const Node *node)
{
    Graph *graph = node->graph;
    for (int i = 0; i < node->op->attr_count; i++) {
        if (node->attrs[i].kind != ATTR_FUNCTION)
            continue;
        const Graph *function = node->attrs[i].function;
        int64_t nodes = graph->function_nodes + function->node_count + function->function_nodes;
        if (function->depth >= MAX_FUNCTION_DEPTH)
            fail(graph->env, "calls, branches and loops nest deeper than the limit of %d",
                 MAX_FUNCTION_DEPTH);
        if (nodes > MAX_EXPANDED_NODES)
            fail(graph->env, "the functions, counted once for each use, pass the limit of %d nodes",
                 MAX_EXPANDED_NODES);
        graph->depth = MAX(graph->depth, function->depth + 1);
        graph->function_nodes = nodes;
    }
}

const Node *node_replaced_by(const Node *node)
{
    const Building *building = node->graph->building;
    const Node *old = building->rewritten;
    return old && old->op == node->op && building->rule_depth == 1 ? old : NULL;
}

/* The map's entries move when it grows, so a checkpoint could not log them. It logs the cell. */
void graph_set_definer(Graph *graph, Dim symbol, Node *node)
{
    Node **cell = map_get(&graph->building->definers, symbol);
    if (!cell) {
        cell = NEW(&graph->arena, Node *);
        map_put(&graph->arena, &graph->building->definers, symbol, (void *)cell);
    }
    checkpoint_save(graph->facts, (void *)cell, sizeof(Node *));
    *cell = node;
}
