#include "ir/build/inline.h"

#include "ir/build/builder.h"
#include "ir/build/rewrite.h"
#include "ir/building.h"
#include "ir/control.h"
#include "ir/streams.h"

#include <string.h>

typedef struct Inliner {
    Graph *graph;
    Instance instance;
    Value *copies; /* by the id of a value of the function */
    int64_t stream;
} Inliner;

static void require_all(Graph *graph, const Requirements *requirements)
{
    for (int i = 0; i < requirements->count; i++)
        require_where(graph, pred_bool(graph->pool, true), &requirements->items[i]);
}

/* The copy of a node may know a size that the node itself had to leave to the run. So a symbol is looked for
 * in the results first, and only then among the symbols that the copy has defined. */
static void give_sizes(Inliner *inliner, const Node *node, Values results, Dims defined)
{
    bool same_order = defined.count == node->defines.count || node->op->primitive == PRIM_LOOP;
    for (int i = 0; i < node->defines.count; i++) {
        int result, axis;
        Dim size = node_find_axis(node, node->defines.items[i], &result, &axis)
                       ? dim_of(results.items[result], axis)
                   : same_order && i < defined.count ? defined.items[i]
                                                     : NULL;
        if (!size)
            fail_as(node->graph->env, STATUS_UNSUPPORTED,
                    "%s in @%.200s has other data-dependent sizes at this call", node->op->name,
                    node->graph->name);
        map_put(inliner->instance.arena, &inliner->instance.sizes, node->defines.items[i], size);
    }
}

static const Node *with_own_stream(const Inliner *inliner, const Node *node)
{
    if (!node->is_random)
        return node;
    Node *copy = COPY_ARRAY(inliner->instance.arena, Node, node, 1);
    copy->attrs = COPY_ARRAY(inliner->instance.arena, Attr, node->attrs, node->op->attr_count);
    for (Attr *attr = copy->attrs; attr < copy->attrs + node->op->attr_count; attr++)
        if (attr->given && attr->kind == ATTR_INT && strcmp(attr->name, "stream") == 0)
            attr->integer = stream_within(inliner->stream, attr->integer);
    return copy;
}

static void copy_node(Inliner *inliner, const Node *node)
{
    Building *building = inliner->graph->building;
    Value *operands = NEW_ARRAY(inliner->instance.arena, Value, node->operand_count);
    for (int i = 0; i < node->operand_count; i++)
        operands[i] = node->operands[i] ? inliner->copies[node->operands[i]->id] : NULL;
    int first = building->defined_symbols.count;
    Values results = node_substitute(inliner->graph, with_own_stream(inliner, node), operands,
                                     instance_symbol, &inliner->instance);
    if (results.count != node->result_count)
        fail(node->graph->env, "%s in @%.200s gives %d results at this call, not %d", node->op->name,
             node->graph->name, results.count, node->result_count);
    for (int i = 0; i < results.count; i++) {
        Value copy = inliner->copies[node->results[i]->id] = results.items[i];
        if (node->op->primitive == PRIM_CONST)
            copy->name = node->results[i]->name;
    }
    if (node->defines.count) {
        int count = building->defined_symbols.count - first;
        give_sizes(inliner, node, results,
                   (Dims){count ? building->defined_symbols.items + first : NULL, count});
    }
}

/* The constraints on the inputs come first, so that they keep their origins. Those on data-dependent sizes
 * follow when these have been defined. */
Values inline_function(Graph *graph, const Graph *function, Values arguments, int64_t stream)
{
    Env *env = graph->env;
    Scratch scratch;
    Arena *arena = scratch_begin(env, &scratch);
    const Type *types = types_of(arena, arguments);
    Inliner inliner = {.graph = graph,
                       .instance = instance_new(arena, function, types, arguments.count),
                       .copies = NEW_ARRAY(arena, Value, function->value_count),
                       .stream = stream};
    for (int i = 0; i < arguments.count; i++)
        inliner.copies[function->inputs.items[i]->id] = arguments.items[i];
    Requirements requirements = {0};
    instance_require_arguments(&inliner.instance, types, &requirements);
    instance_require_facts(&inliner.instance, &requirements);
    require_all(graph, &requirements);

    Site site = env->site;
    Nodes order = graph_order(function, arena);
    for (int i = arguments.count; i < order.count; i++) {
        env->site = order.items[i]->site;
        copy_node(&inliner, order.items[i]);
    }
    env->site = site;
    requirements.count = 0;
    instance_require_facts(&inliner.instance, &requirements);
    require_all(graph, &requirements);

    Value *results = NEW_ARRAY(builder_arena(graph), Value, function->outputs.count);
    for (int i = 0; i < function->outputs.count; i++)
        results[i] = inliner.copies[function->outputs.items[i].value->id];
    scratch_end(&scratch);
    return (Values){results, function->outputs.count};
}
