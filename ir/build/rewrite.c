/* Makes a new graph from an old one, node by node. */
#include "ir/build/rewrite.h"

#include "ir/build/builder.h"
#include "ir/building.h"
#include "ir/provenance.h"

static bool operand_types_same(const Node *old, const Value *operands)
{
    for (int i = 0; i < old->operand_count; i++)
        if (!operands[i] != !old->operands[i] ||
            (operands[i] && !type_same(operands[i]->type, old->operands[i]->type)))
            return false;
    return true;
}

/* Whether an operand's elements are known now that were not before. */
static bool knows_more(const Node *old, const Value *operands)
{
    for (int i = 0; i < old->operand_count; i++) {
        const Known *before = operands[i] ? &old->operands[i]->known : NULL;
        if (before && ((operands[i]->known.bytes && !before->bytes) ||
                       (operands[i]->known.elements && !before->elements)))
            return true;
    }
    return false;
}

static Values clone(Graph *graph, const Node *old, const Value *operands)
{
    Node *node = node_new(graph, old->op, (Values){operands, old->operand_count});
    for (int i = 0; i < old->op->attr_count; i++) {
        node->attrs[i] = attr_copy(node_arena(graph), &old->attrs[i]);
        if (node->attrs[i].kind == ATTR_FUNCTION)
            graph_share_function(graph, node->attrs[i].function);
    }
    graph_count_functions(node);
    node_adopt_symbols(node, old->defines);
    node->is_random = old->is_random;
    graph->is_random |= old->is_random;
    for (int i = 0; i < old->result_count; i++)
        known_copy(node_add_result(node, old->results[i]->type), old->results[i]);
    return (Values){node->results, node->result_count};
}

static Dims substituted(Arena *arena, Dims dims, Substitution substitute, void *user)
{
    if (!substitute)
        return dims;
    Dim *items = NEW_ARRAY(arena, Dim, dims.count);
    for (int i = 0; i < dims.count; i++)
        items[i] = dim_substitute(dims.items[i], substitute, user);
    return (Dims){items, dims.count};
}

static Values substitute_constant(Graph *graph, const Node *old, Substitution substitute, void *user)
{
    Value value = old->results[0], result;
    Type type = type_with(dtype_of(value), substituted(&graph->arena, shape_of(value), substitute, user));
    Dims elements;
    if (value->known.filled)
        result = ConstantFilled(graph, type, scalar_load(type.dtype, value->known.bytes, 0));
    else if (value->known.missing)
        result = ConstantMissing(graph, type, value->known.missing);
    else if (!value->known.bytes && known_dims(value, &elements))
        result = ConstantDims(graph, type, substituted(&graph->arena, elements, substitute, user).items);
    else
        return clone(graph, old, NULL);
    return only_result(result);
}

Values node_substitute(Graph *graph, const Node *old, const Value *operands, Substitution substitute,
                       void *user)
{
    if (old->op->primitive == PRIM_CONST)
        return substitute_constant(graph, old, substitute, user);
    Scratch scratch;
    Arena *arena = scratch_begin(graph->env, &scratch);
    Attr *attrs = COPY_ARRAY(arena, Attr, old->attrs, old->op->attr_count);
    for (Attr *attr = attrs; attr < attrs + old->op->attr_count; attr++) {
        if (!attr->given)
            attr->name = NULL;
        else if (attr->kind == ATTR_DIM && substitute)
            attr->dim = dim_substitute(attr->dim, substitute, user);
        else if (attr->kind == ATTR_DIMS)
            attr->dims = substituted(arena, attr->dims, substitute, user);
    }
    Values results =
        build_op(graph, old->op, (Values){operands, old->operand_count}, (Attrs){attrs, old->op->attr_count});
    scratch_end(&scratch);
    return results;
}

Values node_copy(Graph *graph, const Node *old, const Value *operands)
{
    if (builder_decomposes(graph, old->op) || !operand_types_same(old, operands) ||
        (old->op->primitive && !old->results[0]->known.bytes && knows_more(old, operands)))
        return node_substitute(graph, old, operands, NULL, NULL);
    return clone(graph, old, operands);
}

typedef struct Rewriting {
    const Rewrite *how;
    Graph *graph;
    Arena *arena;
    Value *new_values;
    VEC(Value) operands;
    Map functions; /* from an old one to what stands for it */
} Rewriting;

static Value rewritten(const Rewriting *rewriting, Value old)
{
    return old ? rewriting->new_values[old->id] : NULL;
}

static void check_type_kept(const Rewriting *rewriting, Value old, Value new)
{
    Graph *graph = rewriting->graph;
    bool differs =
        !new || new->graph != graph || dtype_of(new) != dtype_of(old) || rank_of(new) != rank_of(old);
    for (int i = 0; !differs && !rewriting->how->substitute && !rewriting->how->input && i < rank_of(old);
         i++)
        differs = old->type.dims[i] != new->type.dims[i] &&
                  facts_decide(graph->facts, pred_eq(old->type.dims[i], new->type.dims[i])) == TRUTH_FALSE;
    if (differs)
        fail(graph->env, "a rewrite of %s changed the type %.400s to %.400s", old->node->op->name,
             type_string(rewriting->arena, old->type),
             new ? type_string(rewriting->arena, new->type) : "nothing");
}

/* A function that several nodes have is rewritten once. */
static const Graph *rewritten_function(Rewriting *rewriting, const Graph *old)
{
    Graph *function = map_get(&rewriting->functions, old);
    if (function)
        return function;
    function = rewriting->how->function(rewriting->how->user, old);
    graph_share_function(rewriting->graph, function);
    graph_free(function);
    map_put(rewriting->arena, &rewriting->functions, old, function);
    return function;
}

/* The node itself, or a stand-in for it that has the rewritten functions. */
static const Node *with_new_functions(Rewriting *rewriting, const Node *old)
{
    Node *node = NULL;
    for (int i = 0; rewriting->how->function && i < old->op->attr_count; i++) {
        if (old->attrs[i].kind != ATTR_FUNCTION)
            continue;
        if (!node) {
            node = COPY_ARRAY(rewriting->arena, Node, old, 1);
            node->attrs = COPY_ARRAY(rewriting->arena, Attr, old->attrs, old->op->attr_count);
        }
        node->attrs[i].function = rewritten_function(rewriting, old->attrs[i].function);
    }
    return node ? node : old;
}

static void rewrite_node(Rewriting *rewriting, const Node *old)
{
    const Rewrite *how = rewriting->how;
    Graph *graph = rewriting->graph;
    rewriting->operands.count = 0;
    for (int i = 0; i < old->operand_count; i++)
        PUSH(rewriting->arena, &rewriting->operands, rewritten(rewriting, old->operands[i]));
    builder_name_symbols(graph, old->defines);
    graph->building->rewritten = old;
    const Value *operands = rewriting->operands.items;
    Values results = how->node ? how->node(how->user, graph, old, operands) : node_copy(graph, old, operands);
    graph->building->rewritten = NULL;
    builder_name_symbols(graph, NO_DIMS);
    if (results.count != old->result_count)
        fail(graph->env, "a rewrite of %s gave %d results, not %d", old->op->name, results.count,
             old->result_count);
    for (int i = 0; i < results.count; i++) {
        Value result = results.items[i];
        check_type_kept(rewriting, old->results[i], result);
        result->name = result->name ? result->name : old->results[i]->name;
        rewriting->new_values[old->results[i]->id] = result;
    }
}

static void rewrite_input(Rewriting *rewriting, Value old)
{
    const Rewrite *how = rewriting->how;
    Dims shape = substituted(rewriting->arena, shape_of(old), how->substitute, how->user);
    Value replacement = how->input ? how->input(how->user, rewriting->graph, old) : NULL;
    rewriting->new_values[old->id] =
        replacement ? replacement
                    : graph_add_input(rewriting->graph, old->name, type_with(dtype_of(old), shape));
}

Graph *graph_rewrite(const Graph *old, const Rewrite *rewrite)
{
    Env *env = old->env;
    graph_require_supported(old);
    Graph *graph = graph_begin(old->context, old->name, rewrite->facts ? rewrite->facts : old->facts);
    Scratch scratch;
    Rewriting rewriting = {.how = rewrite,
                           .graph = graph,
                           .arena = scratch_begin(env, &scratch),
                           .new_values = rewrite->new_values};
    if (!rewriting.new_values)
        rewriting.new_values = NEW_ARRAY(rewriting.arena, Value, old->value_count);
    graph_inherit(graph, old);
    Nodes order = (rewrite->keeps_sources ? graph_source_order : graph_order)(old, rewriting.arena);
    Site outer = env->site;
    for (int i = 0; i < order.count; i++) {
        const Node *node = order.items[i];
        env->site = node->site;
        if (node->op->primitive == PRIM_INPUT)
            rewrite_input(&rewriting, node->results[0]);
        else
            rewrite_node(&rewriting, with_new_functions(&rewriting, node));
    }
    for (int i = 0; i < old->outputs.count; i++)
        graph_add_output(graph, old->outputs.items[i].name,
                         rewritten(&rewriting, old->outputs.items[i].value));
    for (int i = 0; i < old->updates.count; i++) {
        const Update *update = &old->updates.items[i];
        env->site = update->value->node->site;
        graph_set_update(graph, rewritten(&rewriting, update->input), rewritten(&rewriting, update->value));
    }
    env->site = outer;
    if (rewrite->keeps_sources)
        graph_carry_sources(graph, old, rewriting.new_values);
    scratch_end(&scratch);
    return graph;
}
