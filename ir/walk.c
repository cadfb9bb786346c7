/* A depth-first walk with a stack of its own, since graphs are deep. */
#include "ir/walk.h"

#include "ir/building.h"
#include "ir/lists.h"

typedef struct Visit {
    Node *node;
    bool opened; /* its operands have been pushed, so it joins the order when it is next on top */
} Visit;

typedef struct Walk {
    const Graph *graph;
    Arena *arena;
    bool *seen; /* by node */
    VEC(Visit) stack;
    Nodes order;
} Walk;

void node_visit_symbols(const Node *node, SymbolVisitor visit, void *user)
{
    for (int i = 0; i < node->op->attr_count; i++) {
        const Attr *attr = &node->attrs[i];
        if (attr->kind == ATTR_DIM && attr->dim)
            dim_visit_symbols(attr->dim, visit, user);
        for (int j = 0; attr->kind == ATTR_DIMS && j < attr->dims.count; j++)
            dim_visit_symbols(attr->dims.items[j], visit, user);
    }
    for (int i = 0; i < node->result_count; i++) {
        Value result = node->results[i];
        for (int j = 0; j < rank_of(result); j++)
            dim_visit_symbols(result->type.dims[j], visit, user);
        if (result->known.bytes || !result->known.elements)
            continue;
        for (int64_t j = 0, count = type_static_count(result->type); j < count; j++)
            if (result->known.elements[j])
                dim_visit_symbols(result->known.elements[j], visit, user);
    }
}

static void push(Walk *walk, Node *node)
{
    if (node && !walk->seen[node->id])
        PUSH(walk->arena, &walk->stack, (Visit){node, false});
}

static void push_definer(void *user, Dim symbol)
{
    Walk *walk = user;
    push(walk, graph_definer(walk->graph, symbol));
}

static void drain(Walk *walk)
{
    while (walk->stack.count) {
        Visit visit = walk->stack.items[--walk->stack.count];
        Node *node = visit.node;
        if (visit.opened)
            walk->order.items[walk->order.count++] = node;
        if (walk->seen[node->id])
            continue;
        walk->seen[node->id] = true;
        PUSH(walk->arena, &walk->stack, (Visit){node, true});
        if (walk->graph->building->definers.count)
            node_visit_symbols(node, push_definer, walk);
        for (int i = node->operand_count - 1; i >= 0; i--)
            push(walk, node->operands[i] ? node->operands[i]->node : NULL);
    }
}

static void add_root(Walk *walk, Value value)
{
    push(walk, value ? value->node : NULL);
    drain(walk);
}

static void add_constraint_roots(Walk *walk)
{
    const Facts *facts = walk->graph->facts;
    for (int i = 0; walk->graph->building->definers.count && i < facts_count(facts); i++) {
        if (facts_get(facts, i)->kind != FACT_GIVEN)
            pred_visit_symbols(facts_get(facts, i)->pred, push_definer, walk);
        drain(walk);
    }
}

static Nodes order_from_roots(const Graph *graph, Arena *arena, int source_values)
{
    Scratch scratch;
    Walk walk = {.graph = graph, .order.items = NEW_ARRAY(arena, Node *, graph->node_count)};
    walk.arena = scratch_begin(graph->env, &scratch);
    walk.seen = NEW_ARRAY(walk.arena, bool, graph->node_count);
    for (int i = 0; i < graph->inputs.count; i++)
        add_root(&walk, graph->inputs.items[i]);
    for (int i = 0; i < source_values; i++)
        add_root(&walk, graph->source_values.items[i].value);
    for (int i = 0; i < graph->outputs.count; i++)
        add_root(&walk, graph->outputs.items[i].value);
    for (int i = 0; i < graph->updates.count; i++)
        add_root(&walk, graph->updates.items[i].value);
    add_constraint_roots(&walk);
    scratch_end(&scratch);
    return walk.order;
}

Nodes graph_order(const Graph *graph, Arena *arena)
{
    return order_from_roots(graph, arena, 0);
}

Nodes graph_source_order(const Graph *graph, Arena *arena)
{
    return order_from_roots(graph, arena, graph->source_values.count);
}

typedef struct AllNodes {
    Arena *arena;
    Map visited; /* graphs */
    VEC(Node *) list;
} AllNodes;

static void add_all_nodes(AllNodes *all, const Graph *graph)
{
    if (map_get(&all->visited, graph))
        return;
    map_put(all->arena, &all->visited, graph, graph);
    Nodes order = graph_order(graph, all->arena);
    for (int at = 0; at < order.count; at++)
        PUSH(all->arena, &all->list, order.items[at]);
    for (int at = 0; at < order.count; at++)
        for (int i = 0; i < order.items[at]->op->attr_count; i++)
            if (order.items[at]->attrs[i].kind == ATTR_FUNCTION)
                add_all_nodes(all, order.items[at]->attrs[i].function);
}

Nodes graph_all_nodes(const Graph *graph, Arena *arena)
{
    if (!graph->depth)
        return graph_order(graph, arena);
    AllNodes all = {.arena = arena};
    add_all_nodes(&all, graph);
    return (Nodes){all.list.items, all.list.count};
}

bool *graph_read_values(const Graph *graph, Nodes nodes, Arena *arena)
{
    bool *is_read = NEW_ARRAY(arena, bool, graph->value_count);
    for (int i = 0; i < nodes.count; i++)
        for (int k = 0; k < nodes.items[i]->operand_count; k++)
            if (nodes.items[i]->operands[k])
                is_read[nodes.items[i]->operands[k]->id] = true;
    for (int i = 0; i < graph->outputs.count; i++)
        is_read[graph->outputs.items[i].value->id] = true;
    for (int i = 0; i < graph->updates.count; i++)
        is_read[graph->updates.items[i].value->id] = true;
    return is_read;
}
