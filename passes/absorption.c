#include "passes/absorption.h"

#include "passes/rewrites.h"

#include <string.h>

/* No gradient passes through an integer or a bool. */
void absorb(Absorption *absorption, Value old)
{
    if (!old || !dtype_is_float(old->type.dtype) || absorption->seen[old->id])
        return;
    absorption->seen[old->id] = true;
    PUSH(absorption->arena, &absorption->values, old);
}

static bool has_suffix(const char *name)
{
    size_t length = strlen(name), suffix = strlen(ABSORBED_SUFFIX);
    return length >= suffix && strcmp(name + length - suffix, ABSORBED_SUFFIX) == 0;
}

/* The names with the suffix that values of the new graph have. */
static Map suffixed_names(Arena *arena, const Value *new_values, int count)
{
    Map names = {0};
    for (int i = 0; i < count; i++)
        if (new_values[i] && new_values[i]->name && has_suffix(new_values[i]->name))
            map_put_string(arena, &names, new_values[i]->name, new_values[i]);
    return names;
}

/* The list grows while it is read, by the operands of its values. */
static void rename_weights(Absorption *absorption, const Value *new_values, int count)
{
    Map taken = suffixed_names(absorption->arena, new_values, absorption->values.count ? count : 0);
    for (int at = 0; at < absorption->values.count; at++) {
        Value old = absorption->values.items[at], kept = new_values[old->id];
        for (int i = 0; i < old->node->operand_count; i++)
            absorb(absorption, old->node->operands[i]);
        if (old->node->op->primitive != PRIM_CONST || !kept->name || has_suffix(kept->name))
            continue;
        const char *name = kept->name;
        do
            name = arena_format(absorption->arena, "%s" ABSORBED_SUFFIX, name);
        while (map_get_string(&taken, name));
        kept->name = intern(kept->graph->context, name);
    }
}

static bool is_weight(const Node *node)
{
    Value value = node->results[0];
    return node->op->primitive == PRIM_CONST && value->name && dtype_is_float(value->type.dtype);
}

/* A weight may have a copy in each function. If one of them is gone or renamed, the others lack its uses. */
static void rename_other_copies(Arena *arena, const Graph *old, const Graph *new)
{
    Nodes before = graph_all_nodes(old, arena), after = graph_all_nodes(new, arena);
    Map old_graphs = {0}, lost = {0}; /* the second is by name: how many fewer weights have it now */
    for (int i = 0; i < before.count; i++) {
        map_put(arena, &old_graphs, before.items[i]->graph, old);
        if (is_weight(before.items[i]))
            ++*map_number(arena, &lost, before.items[i]->results[0]->name, 0);
    }
    for (int i = 0; i < after.count; i++)
        if (is_weight(after.items[i]))
            --*map_number(arena, &lost, after.items[i]->results[0]->name, 0);
    for (int i = 0; i < after.count; i++) {
        Value copy = after.items[i]->results[0];
        if (is_weight(copy->node) && !map_get(&old_graphs, copy->graph) && !has_suffix(copy->name) &&
            *map_number(arena, &lost, copy->name, 0) > 0)
            copy->name = intern(new->context, arena_format(arena, "%s" ABSORBED_SUFFIX, copy->name));
    }
}

Graph *rewrite_absorbing(const Graph *graph, Rewrite rewrite, Absorption *absorption)
{
    Scratch scratch;
    Arena *arena = scratch_begin(graph->env, &scratch);
    *absorption = (Absorption){.arena = arena, .seen = NEW_ARRAY(arena, bool, graph->value_count)};
    rewrite.new_values = NEW_ARRAY(arena, Value, graph->value_count);
    Graph *result = graph_rewrite(graph, &rewrite);
    rename_weights(absorption, rewrite.new_values, graph->value_count);
    if (graph->depth)
        rename_other_copies(arena, graph, result);
    *absorption = (Absorption){0};
    scratch_end(&scratch);
    return result;
}
