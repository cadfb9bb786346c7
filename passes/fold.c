/* Replaces primitives by constants: those whose values the builder knows, and those of constant operands.
 * Limits keep a small file from costing much time or memory. What passes one is left to the runtime. */
#include "passes/fold.h"

#include "ir/build/builder.h"
#include "ir/folding.h"
#include "passes/absorption.h"
#include "passes/rewrites.h"

typedef struct Folder {
    int64_t *budget; /* the elements that the pass may still read and write, in all functions together */
    Absorption absorption;
} Folder;

static Value constant_from_operands(Folder *folder, Graph *graph, const Node *node, Values operands)
{
    static const FoldLimits limits = {.most_elements = MAX_FOLDED_ELEMENTS,
                                      .small_elements = SMALL_FOLDED_ELEMENTS};
    for (int i = 0; i < operands.count; i++)
        if (!operands.items[i]->known.bytes)
            return NULL;
    Tensor result;
    if (!fold_pay(node, fold_stored_elements(operands), &limits, folder->budget, &result))
        return NULL;
    Blob *blob = blob_begin(graph->env, tensor_checked_bytes(graph->env, &result));
    result.data = blob->data;
    Value value = fold_evaluate_known(node, operands, &result) ? ConstantIn(graph, &result, blob) : NULL;
    blob_end(blob);
    return value;
}

/* Whether it is `cast(levels)` or `cast(levels) - zero` in i32. An integer conv is fast only on a filter of 8
 * bits, so that is never folded, however small it is. */
static bool widens_an_integer_filter(const Node *node)
{
    const Node *cast = node->op->primitive == PRIM_SUB ? node->operands[0]->node : node;
    if (cast->op->primitive != PRIM_CAST || dtype_of(cast->results[0]) != I32)
        return false;
    Value levels = cast->operands[0];
    return (dtype_of(levels) == I8 || dtype_of(levels) == U8) && rank_of(levels) >= 3;
}

static Values fold_node(void *user, Graph *graph, const Node *old, const Value *operands)
{
    Folder *folder = user;
    Primitive primitive = old->op->primitive;
    if (primitive == PRIM_NONE || primitive == PRIM_CONST || primitive_is_control(primitive) ||
        old->defines.count || old->results[0]->known.variable || widens_an_integer_filter(old))
        return node_copy(graph, old, operands);
    Value constant = ConstantFromKnown(graph, old->results[0]);
    if (!constant)
        constant = constant_from_operands(folder, graph, old, (Values){operands, old->operand_count});
    if (!constant)
        return node_copy(graph, old, operands);
    absorb(&folder->absorption, old->results[0]);
    return only_result(constant);
}

static Graph *fold_function(void *outer, const Graph *function)
{
    Folder folder = {.budget = ((Folder *)outer)->budget};
    return rewrite_absorbing(function,
                             (Rewrite){.node = fold_node, .function = fold_function, .user = &folder},
                             &folder.absorption);
}

Graph *fold_constants(const Graph *graph)
{
    return fold_function(&(Folder){.budget = &(int64_t){MAX_FOLDING_WORK}}, graph);
}
