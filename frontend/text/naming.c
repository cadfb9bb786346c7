#include "frontend/text/naming.h"

#include <limits.h>
#include <string.h>

/* Bad UTF-8 cannot be printed, so it is replaced before names are compared. */
static const char *well_formed(Arena *arena, const char *name)
{
    char *copy = NULL;
    for (size_t at = 0, size = strlen(name); at < size;) {
        int length = utf8_length(name + at, size - at);
        if (!length) {
            copy = copy ? copy : arena_string(arena, name, size);
            copy[at] = '?';
        }
        at += (size_t)MAX(length, 1);
    }
    return copy ? copy : name;
}

/* A name that is taken maps to the last suffix that was tried with it. */
static bool take(Naming *naming, const char *name)
{
    if (map_get_string(&naming->taken, name))
        return false;
    map_put_string(naming->arena, &naming->taken, name, NEW(naming->arena, int));
    return true;
}

const char *unused_name(Naming *naming, const char *wish)
{
    const char *name = wish;
    while (!name || !take(naming, name)) {
        if (wish)
            name = arena_format(naming->arena, "%s.%d", wish, ++*(int *)map_get_string(&naming->taken, wish));
        else
            name = arena_format(naming->arena, "%d", naming->next_number++);
    }
    return name;
}

static int *find_last_uses(Arena *arena, const Graph *graph, Nodes order)
{
    int *last_use = NEW_ARRAY(arena, int, graph->value_count);
    for (int at = 0; at < order.count; at++)
        for (int i = 0; i < order.items[at]->operand_count; i++)
            if (order.items[at]->operands[i])
                last_use[order.items[at]->operands[i]->id] = at + 1;
    for (int i = 0; i < graph->outputs.count; i++)
        last_use[graph->outputs.items[i].value->id] = INT_MAX;
    for (int i = 0; i < graph->updates.count; i++)
        last_use[graph->updates.items[i].value->id] = INT_MAX;
    return last_use;
}

static void try_name(Naming *naming, Value value, const char *name)
{
    if (!name || naming->names[value->id])
        return;
    name = well_formed(naming->arena, name);
    if (take(naming, name))
        naming->names[value->id] = name;
}

static void name_rest(Naming *naming, const Node *node)
{
    bool any = false;
    for (int i = 0; i < node->result_count; i++) {
        Value value = node->results[i];
        const char **name = &naming->names[value->id];
        if (!*name && (value->name || naming->last_use[value->id]))
            *name = unused_name(naming, value->name ? well_formed(naming->arena, value->name) : NULL);
        any |= *name != NULL;
    }
    if (!any)
        naming->names[node->results[0]->id] = unused_name(naming, NULL);
}

Naming name_values(Arena *arena, const Graph *graph, Nodes order)
{
    Naming naming = {.arena = arena, .names = NEW_ARRAY(arena, const char *, graph->value_count)};
    naming.last_use = find_last_uses(arena, graph, order);
    for (int i = 0; i < graph->inputs.count; i++)
        try_name(&naming, graph->inputs.items[i], graph->inputs.items[i]->name);
    for (int i = 0; i < graph->outputs.count; i++) {
        const Output *output = &graph->outputs.items[i];
        try_name(&naming, output->value, output->value->name ? output->value->name : output->name);
    }
    for (int at = 0; at < order.count; at++)
        for (int i = 0; i < order.items[at]->result_count; i++)
            try_name(&naming, order.items[at]->results[i], order.items[at]->results[i]->name);
    for (int at = 0; at < order.count; at++)
        name_rest(&naming, order.items[at]);
    return naming;
}
