#include "frontend/dynamic/graph.h"

#include "frontend/dynamic/bounds.h"
#include "frontend/dynamic/build.h"
#include "frontend/dynamic/factors.h"
#include "frontend/dynamic/indices.h"
#include "frontend/dynamic/padding.h"
#include "ir/build/rewrite.h"

#include <string.h>

typedef struct Thawing {
    Arena *arena;
    const InputType *types;
    int count;
    LateSizes *late;
    bool pads_same;
    Thaw *thaw;
    Node node; /* a copy of the current one, with thawed attributes */
    Values results;
} Thawing;

static Thaw *thaw_of(Thawing *thawing, Graph *graph)
{
    if (!thawing->thaw)
        thawing->thaw = thaw_new(thawing->arena, graph, thawing->pads_same);
    return thawing->thaw;
}

static Value add_input(void *user, Graph *graph, Value old)
{
    Thawing *thawing = user;
    int64_t frozen[MAX_RANK];
    for (int axis = 0; axis < rank_of(old); axis++)
        if (!dim_as_int(dim_of(old, axis), &frozen[axis]))
            frozen[axis] = -1;
    for (int i = thawing->count - 1; i >= 0; i--)
        if (strcmp(thawing->types[i].input, old->name) == 0)
            return thaw_add_input(thaw_of(thawing, graph), old->name, thawing->types[i].type,
                                  (Ints){frozen, rank_of(old)}, thawing->late);
    return NULL;
}

static Attr *attr_of(Node *node, const char *name)
{
    return &node->attrs[op_attr_index(node->graph->env, node->op, name)];
}

static Dims *list_of(Node *node, const char *name)
{
    return &attr_of(node, name)->dims;
}

static void thaw_sizes(Thaw *thaw, Node *node, Value x)
{
    Dims *sizes = list_of(node, "sizes");
    Ints given = attr_ints(node, "axes");
    int64_t axes[MAX_RANK];
    for (int i = 0; i < sizes->count; i++)
        axes[i] = given.count ? normal_axis(x->graph, given.items[i], rank_of(x)) : i;
    *sizes = thaw_resize(thaw, x, (Ints){axes, sizes->count}, *sizes, NULL);
}

static bool has_window(const Node *node)
{
    for (const char *const *name = CHOICES("convolution", "max_pool", "avg_pool"); *name; name++)
        if (strcmp(node->op->name, *name) == 0)
            return strcmp(attr_string(node, "padding"), "explicit") == 0;
    return false;
}

static void thaw_padding(Thaw *thaw, Node *node, Value *operands)
{
    Dims taps = node->operand_count > 1 ? dims_between(operands[1], 2, rank_of(operands[1]))
                                        : dims_from_ints(thaw->graph, attr_ints(node, "window"));
    FrozenWindow window = {taps, attr_dims(node, "low"), attr_dims(node, "high"), attr_ints(node, "strides"),
                           attr_ints(node, "dilations")};
    if (!thaw_window(thaw, operands, window))
        return;
    attr_of(node, "low")->given = attr_of(node, "high")->given = false;
    attr_of(node, "padding")->given = true;
    attr_of(node, "padding")->string = "same_upper";
}

static void thaw_numbers(Thaw *thaw, Node *node, Value *operands)
{
    Primitive primitive = node->op->primitive;
    Value x = node->operand_count ? operands[0] : NULL;
    if (!x)
        return;
    if (primitive == PRIM_RESHAPE)
        *list_of(node, "shape") = thaw_reshape(thaw, x, attr_dims(node, "shape"), NULL);
    else if (primitive == PRIM_EXPAND)
        *list_of(node, "shape") = thaw_expand(thaw, operands, attr_dims(node, "shape"), NULL);
    else if (primitive == PRIM_GATHER)
        operands[1] = thaw_index(thaw, x, operands[1], (int)attr_int(node, "axis"));
    else if (primitive == PRIM_GATHER_ND || primitive == PRIM_SCATTER_ND)
        operands[1] = thaw_coordinates(thaw, x, operands[1],
                                       primitive == PRIM_GATHER_ND ? (int)attr_int(node, "batch_dims") : 0);
    else if (strcmp(node->op->name, "resize") == 0)
        thaw_sizes(thaw, node, x);
    else if (primitive == PRIM_PAD)
        thaw_warn_of_padding(thaw, x, attr_dims(node, "low"), attr_dims(node, "high"));
    else if (has_window(node))
        thaw_padding(thaw, node, operands);
    if (primitive == PRIM_SLICE) {
        *list_of(node, "starts") =
            thaw_slice(thaw, x, attr_ints(node, "axes"), attr_dims(node, "starts"), NULL);
        *list_of(node, "ends") = thaw_slice(thaw, x, attr_ints(node, "axes"), attr_dims(node, "ends"), NULL);
    }
}

static void build_node(void *user, const Value *operands)
{
    Thawing *thawing = user;
    thawing->results = node_substitute(thawing->thaw->graph, &thawing->node, operands, NULL, NULL);
}

static Values thaw_node(void *user, Graph *graph, const Node *old, const Value *old_operands)
{
    Thawing *thawing = user;
    Thaw *thaw = thaw_of(thawing, graph);
    Value *operands = COPY_ARRAY(thawing->arena, Value, old_operands, old->operand_count);
    thawing->node = *old;
    thawing->node.attrs = COPY_ARRAY(thawing->arena, Attr, old->attrs, old->op->attr_count);
    thaw_numbers(thaw, &thawing->node, operands);
    int joined_axis = old->op->primitive == PRIM_CONCAT ? (int)attr_int(old, "axis") : -1;
    thaw_build(thaw, &(ThawedOp){graph, operands, old->operand_count, joined_axis, build_node, thawing});
    for (int i = 0; i < thawing->results.count; i++)
        thaw_see_result(thaw, thawing->results.items[i]);
    return thawing->results;
}

/* What the ops know of a data-dependent size holds frozen numbers, as its bound does. They state it anew. */
static void keep_facts(Facts *facts, const Graph *frozen, bool of_data)
{
    Env *env = frozen->env;
    Site site = env->site;
    for (int i = 0; i < facts_count(frozen->facts); i++) {
        const Fact *fact = facts_get(frozen->facts, i);
        env->site = fact->origin;
        if (graph_pred_depends_on_data(frozen, fact->pred) == of_data &&
            (!of_data || fact->kind == FACT_DECLARED))
            facts_add(facts, fact->pred, fact->kind, fact->reason);
    }
    env->site = site;
}

static Graph *thaw_once(Thawing *thawing, const Graph *frozen)
{
    Cleanup cleanup;
    Facts *facts = facts_new(frozen->pool);
    defer(frozen->env, &cleanup, release_facts, facts);
    keep_facts(facts, frozen, false);
    thawing->thaw = NULL;
    Graph *graph = graph_rewrite(
        frozen,
        &(Rewrite){
            .node = thaw_node, .input = add_input, .user = thawing, .facts = facts, .keeps_sources = true});
    defer_run(frozen->env, &cleanup);
    keep_facts(graph->facts, frozen, true);
    return graph;
}

Graph *thaw_graph(const Graph *frozen, const InputType *types, int count, LateSizes *late)
{
    Scratch scratch;
    Thawing thawing = {scratch_begin(frozen->env, &scratch), types, count, .late = late};
    Graph *graph = thaw_once(&thawing, frozen);
    if (thawing.thaw && thaw_has_missed_padding(thawing.thaw)) {
        graph_free(graph);
        thawing.pads_same = true;
        graph = thaw_once(&thawing, frozen);
    }
    scratch_end(&scratch);
    return graph;
}
