/* Common subexpressions: the same op with the same attributes on the same operands is built once. */
#include "passes/cse.h"

#include "ir/build/builder.h"
#include "passes/absorption.h"
#include "passes/rewrites.h"

/* A node of the old graph on operands of the new one, and what stands for it there. */
typedef struct Merged {
    Expression expression;
    Values results;
} Merged;

typedef struct Merger {
    Map expressions;
    Absorption absorption;
} Merger;

static Values merge_node(void *user, Graph *graph, const Node *old, const Value *operands)
{
    Merger *merger = user;
    Arena *arena = merger->absorption.arena;
    if (node_is_unique(old) || old->defines.count) /* each data-dependent symbol needs its own definer */
        return node_copy(graph, old, operands);
    Expression wanted = {.node = old, .operands = operands};
    uint64_t hash = hash_expression(&wanted);
    Merged *found = map_get_hashed(&merger->expressions, hash, &wanted, same_expression);
    if (!found) {
        Values results = node_copy(graph, old, operands);
        found = NEW(arena, Merged);
        found->expression =
            (Expression){old, values_copy(arena, (Values){operands, old->operand_count}).items};
        found->results = values_copy(arena, results);
        map_put_hashed(arena, &merger->expressions, hash, &found->expression, same_expression, found);
    } else if (old->op->primitive == PRIM_CONST) {
        absorb(&merger->absorption, old->results[0]);
    }
    return found->results;
}

static Graph *merge_in_function(void *user, const Graph *function)
{
    (void)user;
    return merge_duplicates(function);
}

Graph *merge_duplicates(const Graph *graph)
{
    Merger merger = {0};
    return rewrite_absorbing(graph,
                             (Rewrite){.node = merge_node, .function = merge_in_function, .user = &merger},
                             &merger.absorption);
}
