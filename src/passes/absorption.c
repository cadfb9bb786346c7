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

/* The list grows while it is read, by the operands of its values. */
static void rename_weights(Absorption *absorption, const Value *new_values)
{
    for (int at = 0; at < absorption->values.count; at++) {
        Value old = absorption->values.items[at], kept = new_values[old->id];
        for (int i = 0; i < old->node->operand_count; i++)
            absorb(absorption, old->node->operands[i]);
        if (old->node->op->primitive == PRIM_CONST && kept->name && !has_suffix(kept->name))
            kept->name = intern(kept->graph->context,
                                arena_format(absorption->arena, "%s" ABSORBED_SUFFIX, kept->name));
    }
}

Graph *rewrite_absorbing(const Graph *graph, RewriteNode rule, void *user, Absorption *absorption)
{
    Scratch scratch;
    Arena *arena = scratch_begin(graph->env, &scratch);
    *absorption = (Absorption){.arena = arena, .seen = NEW_ARRAY(arena, bool, graph->value_count)};
    Value *new_values = NEW_ARRAY(arena, Value, graph->value_count);
    Graph *result = graph_rewrite(graph, &(Rewrite){.node = rule, .user = user, .new_values = new_values});
    rename_weights(absorption, new_values);
    *absorption = (Absorption){0};
    return outlive_scratch(result, &scratch);
}
