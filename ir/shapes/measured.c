#include "ir/shapes/measured.h"

#include "ir/building.h"
#include "ir/node.h"

typedef struct MeasuredKey {
    Dim first, second;
} MeasuredKey;

static bool same_key(const void *stored, const void *wanted)
{
    const MeasuredKey *a = stored, *b = wanted;
    return a->first == b->first && a->second == b->second;
}

static uint64_t hash_key(MeasuredKey key)
{
    return hash_mix((uintptr_t)key.first, (uintptr_t)key.second);
}

static Dim find_symbol(const Measured *measured, MeasuredKey key)
{
    return map_get_hashed(&measured->symbols, hash_key(key), &key, same_key);
}

Dim measured_symbol(Measured *measured, Dim first, Dim second)
{
    MeasuredKey key = {first, second};
    Dim symbol = find_symbol(measured, key);
    if (!symbol) {
        Arena *arena = builder_arena(measured->node->graph);
        symbol = node_define_symbol(measured->node);
        map_put_hashed(arena, &measured->symbols, hash_key(key), COPY_ARRAY(arena, MeasuredKey, &key, 1),
                       same_key, symbol);
    }
    return symbol;
}

/* The key of an old symbol has no second dim. */
Measured measured_begin(Node *node)
{
    Measured measured = {.node = node, .old = node_replaced_by(node)};
    for (int i = 0; measured.old && i < measured.old->defines.count; i++)
        measured_symbol(&measured, measured.old->defines.items[i], NULL);
    return measured;
}

Dim measured_before(const Measured *measured, int result, int axis)
{
    const Node *old = measured->old;
    if (!old || result >= old->result_count || axis >= old->results[result]->type.rank)
        return NULL;
    return find_symbol(measured, (MeasuredKey){old->results[result]->type.dims[axis], NULL});
}
