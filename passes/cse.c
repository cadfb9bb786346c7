/* Common subexpressions: the same op with the same attributes on the same operands is built once. */
#include "passes/cse.h"

#include "ir/build/builder.h"
#include "passes/absorption.h"
#include "passes/rewrites.h"

#include <string.h>

/* Larger constants are compared by address, so that weights are not read. */
enum { COMPARED_BYTES = 4096 };

/* A node of the old graph on operands of the new one. */
typedef struct Expression {
    const Node *node;
    const Value *operands;
    Values results;
} Expression;

typedef struct Merger {
    Map expressions;
    Absorption absorption;
} Merger;

static size_t symbolic_element_count(Value constant)
{
    return constant->known.bytes ? 0 : known_size(constant) / dtype_size(dtype_of(constant));
}

static uint64_t hash_constant(Value constant)
{
    const Known *known = &constant->known;
    uint64_t hash = dtype_of(constant);
    for (int axis = 0; axis < rank_of(constant); axis++)
        hash = hash_mix(hash, dim_hash(dim_of(constant, axis)));
    for (size_t i = 0, count = symbolic_element_count(constant); i < count; i++)
        hash = hash_mix(hash, dim_hash(known->elements[i]));
    if (!known->bytes)
        return hash;
    size_t size = known_size(constant);
    return size > COMPARED_BYTES ? hash_mix(hash, (uintptr_t)known->bytes)
                                 : hash_bytes(hash, known->bytes, size);
}

static bool same_constant(Value a, Value b)
{
    if (!type_same(a->type, b->type) || a->known.filled != b->known.filled ||
        !a->known.bytes != !b->known.bytes)
        return false;
    for (size_t i = 0, count = symbolic_element_count(a); i < count; i++)
        if (a->known.elements[i] != b->known.elements[i])
            return false;
    if (!a->known.bytes || !b->known.bytes || known_size(a) > COMPARED_BYTES)
        return a->known.bytes == b->known.bytes;
    return memcmp(a->known.bytes, b->known.bytes, known_size(a)) == 0;
}

static uint64_t hash_expression(const Expression *expression)
{
    const Node *node = expression->node;
    if (node->op->primitive == PRIM_CONST)
        return hash_constant(node->results[0]);
    uint64_t hash = hash_mix(0, (uintptr_t)node->op);
    for (int i = 0; i < node->operand_count; i++)
        hash = hash_mix(hash, (uintptr_t)expression->operands[i]);
    for (int i = 0; i < node->op->attr_count; i++)
        hash = hash_mix(hash, attr_hash(&node->attrs[i]));
    return hash;
}

static bool same_expression(const void *stored, const void *wanted)
{
    const Expression *first = stored, *second = wanted;
    const Node *a = first->node, *b = second->node;
    if (a->op != b->op || a->operand_count != b->operand_count || a->result_count != b->result_count)
        return false;
    if (a->op->primitive == PRIM_CONST)
        return same_constant(a->results[0], b->results[0]);
    for (int i = 0; i < a->operand_count; i++)
        if (first->operands[i] != second->operands[i])
            return false;
    for (int i = 0; i < a->op->attr_count; i++) {
        bool optional = a->op->attrs[i].presence == ATTR_OPTIONAL;
        if (!attr_equal(&a->attrs[i], &b->attrs[i]) || (optional && a->attrs[i].given != b->attrs[i].given))
            return false;
    }
    return true;
}

/* Whether a node must not be merged with an equal one. Each data-dependent symbol needs its own definer. Two
 * weights that were not loaded may differ, and two that have gradients need one each. Two random ops draw
 * different numbers. */
static bool is_unique(const Node *node)
{
    if (node->op->primitive == PRIM_CONST)
        return node->results[0]->known.missing || node->results[0]->known.variable;
    return node->defines.count > 0 || node->is_random;
}

static Values merge_node(void *user, Graph *graph, const Node *old, const Value *operands)
{
    Merger *merger = user;
    Arena *arena = merger->absorption.arena;
    if (is_unique(old))
        return node_copy(graph, old, operands);
    Expression wanted = {.node = old, .operands = operands};
    uint64_t hash = hash_expression(&wanted);
    Expression *found = map_get_hashed(&merger->expressions, hash, &wanted, same_expression);
    if (!found) {
        Values results = node_copy(graph, old, operands);
        found = NEW(arena, Expression);
        found->node = old;
        found->operands = COPY_ARRAY(arena, Value, (const void *)operands, old->operand_count);
        found->results.items = COPY_ARRAY(arena, Value, (const void *)results.items, results.count);
        found->results.count = results.count;
        map_put_hashed(arena, &merger->expressions, hash, found, same_expression, found);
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
