#include "ir/equal_nodes.h"

#include "ir/building.h"
#include "ir/lists.h"

#include <string.h>

/* Larger constants are compared by address, so that weights are not read. */
enum { COMPARED_BYTES = 4096 };

size_t known_size(Value value)
{
    int64_t count = value->known.filled ? -1 : type_static_count(value->type);
    return dtype_bytes(dtype_of(value), count < 0 ? 1 : count);
}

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

bool same_constant(Value a, Value b)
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

uint64_t hash_expression(const Expression *expression)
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

bool same_expression(const void *stored, const void *wanted)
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

bool node_is_unique(const Node *node)
{
    if (node->op->primitive == PRIM_CONST)
        return node->results[0]->known.missing || node->results[0]->known.variable;
    return node->op->primitive == PRIM_INPUT || node->is_random;
}

/* The first node that is equal to it, or NULL if it has no number yet. */
static const Node *first_equal_node(const Node *node)
{
    return map_get(&node->graph->building->first_equal, node);
}

/* Its operands have their numbers. */
static void number_node(const Node *node)
{
    Arena *arena = &node->graph->arena;
    Building *building = node->graph->building;
    Value *operands = NEW_ARRAY(arena, Value, node->operand_count);
    for (int i = 0; i < node->operand_count; i++) {
        Value operand = node->operands[i];
        operands[i] = operand ? first_equal_node(operand->node)->results[operand->index] : NULL;
    }
    Expression own = {node, operands};
    uint64_t hash = hash_expression(&own);
    const Expression *earlier = map_get_hashed(&building->expressions, hash, &own, same_expression);
    if (!earlier) {
        earlier = COPY_ARRAY(arena, Expression, &own, 1);
        map_put_hashed(arena, &building->expressions, hash, earlier, same_expression, earlier);
    }
    map_put(arena, &building->first_equal, node, earlier->node);
}

/* The walk has a stack of its own, since graphs are deep. */
Value first_equal_value(Value value)
{
    Graph *graph = value->graph;
    Scratch scratch;
    Arena *arena = scratch_begin(graph->env, &scratch);
    VEC(const Node *) stack = {0};
    if (!first_equal_node(value->node))
        PUSH(arena, &stack, value->node);
    while (stack.count) {
        const Node *node = stack.items[stack.count - 1];
        int height = stack.count;
        if (node_is_unique(node))
            map_put(&graph->arena, &graph->building->first_equal, node, node);
        for (int i = 0; i < node->operand_count && !first_equal_node(node); i++)
            if (node->operands[i] && !first_equal_node(node->operands[i]->node))
                PUSH(arena, &stack, node->operands[i]->node);
        if (stack.count > height)
            continue;
        if (!first_equal_node(node))
            number_node(node);
        stack.count--;
    }
    scratch_end(&scratch);
    return first_equal_node(value->node)->results[value->index];
}
