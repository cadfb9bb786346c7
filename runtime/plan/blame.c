#include "runtime/plan/blame.h"

#include "base/map.h"
#include "runtime/plan/group.h"

#include <string.h>

/* Each failure costs a whole walk, so after this many the blame spreads over ever more nodes at once. */
enum { EXACT_FAILURES = 16 };

/* Returns false if the node has a reason already. */
static bool mark(Blame *blame, const Node *node, const char *reason)
{
    if (blame->fallbacks[node->id])
        return false;
    blame->fallbacks[node->id] = reason;
    blame->latest = node;
    return true;
}

static const char *reason_from_error(const Blame *blame, const Env *env)
{
    return arena_format(blame->arena, "its strides cannot be planned: %s", env->error.message);
}

static bool same_shape(const void *a, const void *b)
{
    const Type *first = a, *second = b;
    return first->rank == second->rank &&
           memcmp(first->dims, second->dims, (size_t)first->rank * sizeof(Dim)) == 0;
}

/* Why the type has no dense strides, or "" if it has. A failing product is slow, so `known` remembers it. */
static const char *why_vast(const Blame *blame, const Planner *planner, Map *known, const Type *type)
{
    if (type->rank < 3) /* its strides are no products */
        return "";
    uint64_t hash = 0;
    for (int i = 0; i < type->rank; i++)
        hash = hash_mix(hash, (uintptr_t)type->dims[i]);
    const char *reason = map_get_hashed(known, hash, type, same_shape);
    if (reason)
        return reason;
    Dim stride = planner->one;
    for (int i = type->rank - 1; stride && i > 0; i--)
        stride = try_product(planner, stride, type->dims[i]);
    reason = stride ? "" : reason_from_error(blame, planner->env);
    map_put_hashed(planner->arena, known, hash, type, same_shape, reason);
    return reason;
}

/* The usual cause is a vast shape: one whose dense strides pass a limit. One search finds all the nodes that
 * read or write such a value. */
static bool mark_vast_shapes(Blame *blame, const Planner *planner)
{
    Map known = {0};
    bool marked = false;
    for (int i = 0; i < blame->nodes.count; i++) {
        const Node *node = blame->nodes.items[i];
        const char *reason = why_vast(blame, planner, &known, &node->results[0]->type);
        for (int k = 0; !*reason && k < node->operand_count; k++)
            reason = node->operands[k] ? why_vast(blame, planner, &known, &node->operands[k]->type) : "";
        marked |= *reason && mark(blame, node, reason);
    }
    return marked;
}

/* Blames the first of these that has a node without a reason yet: the group that was being lowered, the node
 * that was being planned, and the nodes whose results that one reads. */
static bool mark_current(Blame *blame, const Planner *planner, const char *reason)
{
    const FusionGroup *group = planner->lowered_group;
    bool marked = false;
    for (int i = 0; group && i < group->operations.count; i++)
        marked |= mark(blame, group->operations.items[i]->node, reason);
    const Node *node = planner->node;
    if (!node)
        return false;
    if (marked || mark(blame, node, reason))
        return true;
    for (int i = 0; i < node->operand_count; i++)
        marked |= node->operands[i] && mark(blame, node->operands[i]->node, reason);
    return marked;
}

/* Blames the nodes near the latest that have the same op, so that other work among them stays fused. */
static void mark_similar(Blame *blame, int64_t distance)
{
    const Node *latest = blame->latest;
    int64_t at = 0;
    while (blame->nodes.items[at] != latest)
        at++;
    for (int64_t i = MAX(at - distance, 0); i < MIN(at + distance + 1, blame->nodes.count); i++)
        if (blame->nodes.items[i]->op == latest->op)
            mark(blame, blame->nodes.items[i], "too many ops like it have strides that cannot be planned");
}

bool blame_nodes(Blame *blame, const Planner *planner)
{
    Env *env = planner->env;
    if (env->error.status != STATUS_INVALID)
        return false;
    Error error = env->error;
    const char *reason = reason_from_error(blame, env);
    bool marked =
        (blame->failures++ == 0 && mark_vast_shapes(blame, planner)) || mark_current(blame, planner, reason);
    if (marked && blame->failures > EXACT_FAILURES)
        mark_similar(blame, (int64_t)1 << MIN(blame->failures - EXACT_FAILURES, 31));
    env->error = error;
    return marked;
}
