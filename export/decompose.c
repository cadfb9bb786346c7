#include "export/decompose.h"

#include "export/composites.h"
#include "export/layers.h"
#include "ir/build/body.h"
#include "ir/build/rewrite.h"
#include "ir/provenance.h"

#include <string.h>

static bool every_op(void *user, const OpDef *op)
{
    (void)user;
    (void)op;
    return true;
}

/* Inlines a call, and decomposes nothing else: its function has been through this rewrite already. */
static bool is_call(void *user, const OpDef *op)
{
    (void)user;
    return strcmp(op->name, "call") == 0;
}

typedef struct Decomposing {
    const Provenance *model; /* which says what is kept, for its functions too */
    const bool *used;        /* a flag for each value of the old graph */
} Decomposing;

/* The call of a function that has the op's name, and its decomposition as the body. */
static Values as_call(Graph *graph, const Node *old, const Value *operands)
{
    Graph *body = body_begin(graph, old->op->name);
    Value *captured = NEW_ARRAY(builder_arena(graph), Value, old->operand_count);
    for (int i = 0; i < old->operand_count; i++)
        captured[i] = capture(body, operands[i]);
    builder_decompose(body, every_op, NULL);
    Values results = node_substitute(body, old, captured, NULL, NULL);
    builder_decompose(body, NULL, NULL);
    for (int i = 0; i < results.count; i++)
        body_return(body, results.items[i]);
    Values arguments = bodies_close(&body, 1);
    results = build(graph, "call", arguments, ATTRS(A_FUNCTION("body", body)));
    graph_free(body);
    return results;
}

static Values decompose_node(void *user, Graph *graph, const Node *old, const Value *operands)
{
    const Decomposing *decomposing = user;
    bool is_requested = !old->op->primitive && is_kept(decomposing->model, old->op);
    bool stays = old->op->primitive != PRIM_NONE || onnx_has_composite(old, is_requested);
    for (int i = 1; i < old->result_count; i++)
        stays &= !decomposing->used[old->results[i]->id];
    if (onnx_has_layer(old, is_requested) || (is_requested && is_call(NULL, old->op)))
        return node_copy(graph, old, operands);
    if (is_requested && !stays)
        return as_call(graph, old, operands);
    builder_decompose(graph, is_call(NULL, old->op) ? is_call : stays ? NULL : every_op, NULL);
    Values results = node_copy(graph, old, operands);
    builder_decompose(graph, NULL, NULL);
    return results;
}

static Graph *decompose_function(void *outer, const Graph *function);

static Graph *decompose(const Graph *graph, const Provenance *model, Facts *facts)
{
    Scratch scratch;
    Arena *arena = scratch_begin(graph->env, &scratch);
    Decomposing decomposing = {model, graph_read_values(graph, graph_order(graph, arena), arena)};
    Graph *result =
        graph_rewrite(graph, &(Rewrite){decompose_node, decompose_function, &decomposing, .facts = facts});
    scratch_end(&scratch);
    return result;
}

static Graph *decompose_function(void *outer, const Graph *function)
{
    return decompose(function, ((const Decomposing *)outer)->model, NULL);
}

Graph *decompose_for_onnx(const Graph *graph, Facts *facts)
{
    return decompose(graph, &graph->provenance, facts);
}
