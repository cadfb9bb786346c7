/* Where a graph keeps its nodes, the bytes of its constants, and the definers of its symbols. */
#include "ir/building.h"

#include "symshape/facts/checkpoint.h"

Arena *node_arena(Graph *graph)
{
    return graph->building->in_trial ? &graph->building->trial : &graph->arena;
}

void graph_share_blob(Graph *graph, Blob *blob)
{
    Building *building = graph->building;
    if (!blob || map_get(&building->held_blobs, blob))
        return;
    PUSH(&graph->arena, &building->blobs, blob_retain(blob));
    map_put(&graph->arena, &building->held_blobs, blob, blob);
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
