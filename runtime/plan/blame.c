#include "runtime/plan/blame.h"

#include "runtime/plan/group.h"

/* Each failure costs a whole walk, so after these many the blame spreads over ever more nodes at once. */
enum { EXACT_FAILURES = 16 };

static bool mark(const Blame *blame, const Node *node, const char *reason)
{
    bool is_new = !blame->fallbacks[node->id];
    if (is_new)
        blame->fallbacks[node->id] = reason;
    return is_new;
}

static void count_elements(void *value)
{
    element_count(value);
}

/* The usual cause is a value whose dims have no product. One search finds all the nodes that touch one. */
static bool mark_vast_shapes(const Blame *blame, const Planner *planner, const char *reason)
{
    bool *vast = NEW_ARRAY(planner->arena, bool, planner->graph->value_count), marked = false;
    for (int i = 0; i < blame->nodes.count; i++) {
        const Node *node = blame->nodes.items[i];
        bool touches = vast[node->results[0]->id] = !protect(planner->env, count_elements, node->results[0]);
        if (touches && planner->env->error.status != STATUS_INVALID)
            fail_raise(planner->env);
        for (int k = 0; k < node->operand_count; k++)
            touches |= node->operands[k] && vast[node->operands[k]->id];
        if (touches)
            marked |= mark(blame, node, reason);
    }
    return marked;
}

/* The group that was being lowered; or the node that was being planned; or else what that reads. */
static bool mark_current(const Blame *blame, const Planner *planner, const char *reason)
{
    const FusionGroup *group = planner->lowered_group;
    bool marked = false;
    for (int i = 0; group && i < group->operations.count; i++)
        marked |= mark(blame, group->operations.items[i]->node, reason);
    const Node *node = planner->node;
    if (marked || !node || mark(blame, node, reason))
        return node != NULL;
    for (int i = 0; i < node->operand_count; i++)
        marked |= node->operands[i] && mark(blame, node->operands[i]->node, reason);
    return marked;
}

static void mark_neighbours(const Blame *blame, const Node *node, int64_t distance, const char *reason)
{
    int64_t at = 0;
    while (blame->nodes.items[at] != node)
        at++;
    for (int64_t i = MAX(at - distance, 0); i < MIN(at + distance, blame->nodes.count); i++)
        mark(blame, blame->nodes.items[i], reason);
}

bool blame_nodes(Blame *blame, const Planner *planner)
{
    Env *env = planner->env;
    if (env->error.status != STATUS_INVALID)
        return false;
    Error error = env->error;
    const char *reason = arena_format(blame->arena, "its strides cannot be planned: %s", error.message);
    bool marked = (blame->failures++ == 0 && mark_vast_shapes(blame, planner, reason)) ||
                  mark_current(blame, planner, reason);
    if (marked && blame->failures > EXACT_FAILURES)
        mark_neighbours(blame, planner->node, (int64_t)1 << MIN(blame->failures - EXACT_FAILURES, 31),
                        reason);
    env->error = error;
    return marked;
}
