#include "export/decompose.h"

#include "export/composites.h"
#include "ir/build/rewrite.h"

static bool every_op(void *user, const OpDef *op)
{
    (void)user;
    (void)op;
    return true;
}

/* `used` holds a flag for each value of the old graph. */
static Values decompose_node(void *used, Graph *graph, const Node *old, const Value *operands)
{
    bool stays = old->op->primitive != PRIM_NONE || onnx_has_composite(old);
    for (int i = 1; i < old->result_count; i++)
        stays &= !((const bool *)used)[old->results[i]->id];
    builder_decompose(graph, stays ? NULL : every_op, NULL);
    Values results = node_copy(graph, old, operands);
    builder_decompose(graph, NULL, NULL);
    return results;
}

static bool *used_values(const Graph *graph, Arena *arena)
{
    bool *used = NEW_ARRAY(arena, bool, graph->value_count);
    Nodes order = graph_order(graph, arena);
    for (int i = 0; i < order.count; i++)
        for (int k = 0; k < order.items[i]->operand_count; k++)
            if (order.items[i]->operands[k])
                used[order.items[i]->operands[k]->id] = true;
    for (int i = 0; i < graph->outputs.count; i++)
        used[graph->outputs.items[i].value->id] = true;
    for (int i = 0; i < graph->updates.count; i++)
        used[graph->updates.items[i].value->id] = true;
    return used;
}

Graph *decompose_for_onnx(const Graph *graph, Facts *facts, Arena *arena)
{
    bool *used = used_values(graph, arena);
    return graph_rewrite(graph, &(Rewrite){.node = decompose_node, .user = used, .facts = facts});
}
