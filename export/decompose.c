#include "export/decompose.h"

#include "export/composites.h"
#include "ir/build/rewrite.h"

#include <string.h>

static bool every_op(void *user, const OpDef *op)
{
    (void)user;
    (void)op;
    return true;
}

/* The function of a call has been through this rewrite, so its composites stay. */
static bool is_call(void *user, const OpDef *op)
{
    (void)user;
    return strcmp(op->name, "call") == 0;
}

/* `used` holds a flag for each value of the old graph. */
static Values decompose_node(void *used, Graph *graph, const Node *old, const Value *operands)
{
    bool stays = old->op->primitive != PRIM_NONE || onnx_has_composite(old);
    for (int i = 1; i < old->result_count; i++)
        stays &= !((const bool *)used)[old->results[i]->id];
    builder_decompose(graph, is_call(NULL, old->op) ? is_call : stays ? NULL : every_op, NULL);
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

static Graph *decompose_function(void *user, const Graph *function)
{
    (void)user;
    return decompose_for_onnx(function, NULL);
}

Graph *decompose_for_onnx(const Graph *graph, Facts *facts)
{
    Scratch scratch;
    bool *used = used_values(graph, scratch_begin(graph->env, &scratch));
    Graph *result =
        graph_rewrite(graph, &(Rewrite){decompose_node, decompose_function, used, .facts = facts});
    scratch_end(&scratch);
    return result;
}
