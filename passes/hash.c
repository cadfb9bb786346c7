/* A value's hash is that of its op, its attributes, its type and its operands' hashes. */
#include "passes/hash.h"

#include "ir/build/builder.h"
#include "passes/rewrites.h"

#include <string.h>

static uint64_t hash_name(uint64_t hash, const char *name)
{
    return hash_bytes(hash_mix(hash, strlen(name)), name, strlen(name));
}

static uint64_t hash_content(uint64_t hash, Value constant)
{
    const Known *known = &constant->known;
    size_t size = known_size(constant);
    if (known->bytes)
        return hash_bytes(hash, known->bytes, size);
    if (known->missing)
        return hash_name(hash, constant->name ? constant->name : known->missing);
    for (size_t i = 0; i < size / dtype_size(dtype_of(constant)); i++)
        hash = hash_mix(hash, dim_hash(known->elements[i]));
    return hash;
}

static uint64_t hash_node(const Node *node, const uint64_t *hashes)
{
    uint64_t hash = hash_name(0, node->op->name);
    if (node->op->primitive == PRIM_INPUT)
        return hash_name(hash, node->results[0]->name);
    if (node->op->primitive == PRIM_CONST)
        return hash_content(hash, node->results[0]);
    for (int i = 0; i < node->operand_count; i++)
        hash = hash_mix(hash, node->operands[i] ? hashes[node->operands[i]->id] : 0);
    for (int i = 0; i < node->op->attr_count; i++) {
        bool absent = node->op->attrs[i].presence == ATTR_OPTIONAL && !node->attrs[i].given;
        hash = hash_mix(hash, absent ? 0 : attr_hash(&node->attrs[i]));
        if (node->attrs[i].kind == ATTR_FUNCTION)
            hash = hash_mix(hash, graph_hash(node->attrs[i].function));
    }
    return hash;
}

static uint64_t hash_result(uint64_t node_hash, Value result)
{
    uint64_t hash = hash_mix(hash_mix(node_hash, (uint64_t)result->index), dtype_of(result));
    for (int axis = 0; axis < rank_of(result); axis++)
        hash = hash_mix(hash, dim_hash(dim_of(result, axis)));
    return hash;
}

/* A sum, since the order of the constraints means nothing. */
static uint64_t hash_constraints(const Facts *facts)
{
    uint64_t sum = 0;
    for (int i = 0; i < facts_count(facts); i++)
        if (facts_get(facts, i)->kind != FACT_GIVEN)
            sum += hash_mix(1, pred_hash(facts_get(facts, i)->pred));
    return sum;
}

uint64_t graph_hash(const Graph *graph)
{
    graph_require_supported(graph);
    Scratch scratch;
    Arena *arena = scratch_begin(graph->env, &scratch);
    uint64_t *hashes = NEW_ARRAY(arena, uint64_t, graph->value_count);
    uint64_t hash = hash_constraints(graph->facts);
    Nodes order = graph_order(graph, arena);
    for (int n = 0; n < order.count; n++) {
        const Node *node = order.items[n];
        uint64_t node_hash = hash_node(node, hashes);
        for (int i = 0; i < node->result_count; i++)
            hashes[node->results[i]->id] = hash_result(node_hash, node->results[i]);
        /* These count even where no output reads them. */
        if (node->op->primitive == PRIM_INPUT || node->defines.count)
            hash = hash_mix(hash, hashes[node->results[0]->id]);
    }
    for (int i = 0; i < graph->outputs.count; i++) {
        Output output = graph->outputs.items[i];
        hash = hash_mix(hash_name(hash, output.name), hashes[output.value->id]);
    }
    for (int i = 0; i < graph->updates.count; i++) {
        Update update = graph->updates.items[i];
        hash = hash_mix(hash_mix(hash, hashes[update.input->id]), hashes[update.value->id]);
    }
    scratch_end(&scratch);
    return hash;
}
