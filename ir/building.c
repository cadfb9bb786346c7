/* The memory that holds a graph's nodes and the bytes of its constants. */
#include "ir/building.h"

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
