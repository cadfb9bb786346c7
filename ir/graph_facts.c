/* Copy on write for the facts that graphs share, and the checkpoint of a graph. */
#include "ir/graph_facts.h"

#include "ir/building.h"

static Facts *own_facts(Graph *graph)
{
    Building *building = graph->building;
    Facts *shared = graph->facts;
    if (!facts_are_shared(shared))
        return shared;
    if (building->has_lent_facts) {
        PUSH(&graph->arena, &building->lent_facts, facts_retain(shared));
        building->has_lent_facts = false;
    }
    graph->facts = facts_clone(shared);
    facts_release(shared);
    return graph->facts;
}

void graph_add_fact(Graph *graph, Pred pred, FactKind kind, const char *reason)
{
    if (!facts_are_shared(graph->facts) || !facts_have(graph->facts, pred))
        facts_add(own_facts(graph), pred, kind, reason);
}

Dim graph_declare(Graph *graph, const char *name, bool from_data)
{
    const Symbol *known = facts_find_symbol(graph->facts, name);
    return known ? known->dim : facts_declare(own_facts(graph), name, from_data);
}

Dim graph_declare_fresh(Graph *graph, bool from_data)
{
    return facts_declare_fresh(own_facts(graph), from_data);
}

const Fact *graph_lend_fact(const Graph *graph, int index)
{
    graph->building->has_lent_facts = true;
    return facts_get(graph->facts, index);
}

void graph_checkpoint(Graph *graph, Checkpoint *checkpoint, Arena *arena)
{
    checkpoint_begin(checkpoint, own_facts(graph), arena);
}
