#include "frontend/common/cut.h"

#include "base/nearest.h"
#include "ir/bindings.h"
#include "ir/build/rewrite.h"
#include "ir/graph_facts.h"
#include "ir/provenance.h"

#include <string.h>

void cut_refuse_missing(Arena *arena, NameList inputs)
{
    enum { MOST_LISTED = 12 };
    Text list = {.arena = arena};
    for (int i = 0; i < MIN(inputs.count, MOST_LISTED); i++)
        text_format(&list, "%s'%.80s'", i ? ", " : "", inputs.items[i]);
    fail_begin(arena->env, STATUS_INVALID, "the outputs of the cut also need the input%s %s%s",
               inputs.count > 1 ? "s" : "", text_string(&list), inputs.count > MOST_LISTED ? ", ..." : "");
    error_note(&arena->env->error, "help", "add %s to --from, or choose other outputs with --to",
               inputs.count > 1 ? "them" : "it");
    fail_raise(arena->env);
}

typedef VEC(SourceValue) Sources;

typedef struct Cut {
    Arena *arena;
    const Graph *old;
    const LoadOptions *options;
    Graph *graph;
    Value *new_values; /* by the id of an old value */
    bool *is_needed;   /* by the id of an old node */
    Map known;         /* the symbols that the new graph has */
    Map asked;         /* the symbols that an op has needed so far */
    VEC(const char *) missing;
} Cut;

/* The value of that name, or else the results of the node of that name. */
static void find_sources(const Cut *cut, const char *name, Sources *found)
{
    const Graph *graph = cut->old;
    Nearest nearest = {.wanted = name};
    int first = found->count;
    if (graph_find_input(graph, name)) {
        PUSH(cut->arena, found, (SourceValue){.name = name, .value = graph_find_input(graph, name)});
        return;
    }
    for (int by_node = 0; by_node < 2 && found->count == first; by_node++) {
        for (int i = 0; i < graph->source_values.count; i++) {
            SourceValue source = graph->source_values.items[i];
            const char *own = by_node ? source.site.node : source.name;
            if (own && strcmp(own, name) == 0 && (by_node || found->count == first))
                PUSH(cut->arena, found, source);
            if (own)
                nearest_offer(&nearest, own);
        }
    }
    for (int i = 0; i < graph->outputs.count && found->count == first; i++)
        if (strcmp(graph->outputs.items[i].name, name) == 0)
            PUSH(cut->arena, found, (SourceValue){.name = name, .value = graph->outputs.items[i].value});
    if (found->count == first)
        fail_unknown(graph->env, STATUS_INVALID, "value or node", &nearest);
}

static Sources find_all(const Cut *cut, NameList names)
{
    Sources found = {0};
    for (int i = 0; i < names.count; i++)
        find_sources(cut, names.items[i], &found);
    return found;
}

static void know_symbol(void *user, Dim symbol)
{
    Cut *cut = user;
    map_put(cut->arena, &cut->known, symbol, symbol);
}

/* A dim that no input size would give, such as H // 2, becomes a symbol of its own. */
static void add_input(Cut *cut, const char *name, Value old, bool is_new, Map *fresh)
{
    if (cut->new_values[old->id])
        return;
    Dim *dims = COPY_ARRAY(cut->arena, Dim, old->type.dims, rank_of(old));
    for (int axis = 0; axis < rank_of(old); axis++) {
        Dim dim = dims[axis];
        if (is_new && !dim_is_constant(dim) &&
            (!dim_symbol_name(dim) || graph_depends_on_data(cut->old, dim))) {
            if (!map_get(fresh, dim))
                map_put(cut->arena, fresh, dim,
                        dim_symbol(cut->graph->pool, arena_format(cut->arena, "cut%zu", fresh->count)));
            dims[axis] = map_get(fresh, dim);
        }
    }
    Value input = load_input(cut->graph, cut->options, name, (Type){dtype_of(old), rank_of(old), dims});
    for (int axis = 0; axis < rank_of(input); axis++)
        dim_visit_symbols(dim_of(input, axis), know_symbol, cut);
    cut->new_values[old->id] = input;
}

static void need_value(Cut *cut, Value value)
{
    if (value && !cut->new_values[value->id])
        cut->is_needed[value->node->id] = true;
}

/* A size comes from the op that defines it, or from the first input that has it. */
static void need_symbol(void *user, Dim symbol)
{
    Cut *cut = user;
    if (map_get(&cut->asked, symbol))
        return;
    map_put(cut->arena, &cut->asked, symbol, symbol);
    const Node *definer = graph_definer(cut->old, symbol);
    if (definer)
        cut->is_needed[definer->id] = true;
    Binding *bindings;
    int count = definer || map_get(&cut->known, symbol) ? 0 : graph_bindings(cut->old, cut->arena, &bindings);
    for (int i = 0; i < count; i++)
        if (bindings[i].symbol == symbol)
            need_value(cut, cut->old->inputs.items[bindings[i].input]);
}

/* The types of results follow from the operands, so only attributes and constants can need a size. */
static void need_sizes(Cut *cut, const Node *node)
{
    Node bare = *node;
    bare.result_count = node->op->primitive == PRIM_CONST ? node->result_count : 0;
    node_visit_symbols(&bare, need_symbol, cut);
}

static void mark_needed(Cut *cut, Nodes order)
{
    for (int i = order.count - 1; i >= 0; i--) {
        const Node *node = order.items[i];
        if (!cut->is_needed[node->id] || node->op->primitive == PRIM_INPUT)
            continue;
        for (int k = 0; k < node->operand_count; k++)
            need_value(cut, node->operands[k]);
        need_sizes(cut, node);
    }
}

static Dim fixed_size(void *cut, Dim symbol)
{
    return fixed_size_of(load_fixed_sizes(((Cut *)cut)->options), symbol);
}

static void copy_node(Cut *cut, const Node *old)
{
    Value *operands = NEW_ARRAY(cut->arena, Value, old->operand_count);
    for (int i = 0; i < old->operand_count; i++)
        operands[i] = old->operands[i] ? cut->new_values[old->operands[i]->id] : NULL;
    cut->graph->env->site = old->site;
    builder_name_symbols(cut->graph, old->defines);
    Values results = node_substitute(cut->graph, old, operands, fixed_size, cut);
    builder_name_symbols(cut->graph, NO_DIMS);
    for (int i = 0; i < results.count; i++)
        if (!cut->new_values[old->results[i]->id])
            cut->new_values[old->results[i]->id] = results.items[i];
}

typedef struct Check {
    const Map *known;
    bool all_known;
} Check;

static void check_known(void *user, Dim symbol)
{
    Check *check = user;
    check->all_known &= map_get(check->known, symbol) != NULL;
}

/* The ops of the cut state their own constraints again. Declared ones stay, and so do those of ops that a
 * compiled file no longer has. */
static void keep_constraints(Cut *cut)
{
    Map sources = {0};
    for (int i = 0; i < cut->old->source_values.count; i++)
        map_put_string(cut->arena, &sources, cut->old->source_values.items[i].name,
                       cut->old->source_values.items[i].value);
    for (int i = 0; i < facts_count(cut->old->facts); i++) {
        const Fact *fact = facts_get(cut->old->facts, i);
        Value origin = fact->origin.value && fact->kind != FACT_DECLARED
                           ? map_get_string(&sources, fact->origin.value)
                           : NULL;
        Check check = {&cut->known, true};
        pred_visit_symbols(fact->pred, check_known, &check);
        cut->graph->env->site = fact->origin;
        if (check.all_known && (!origin || cut->is_needed[origin->node->id]))
            graph_add_fact(cut->graph, pred_substitute(fact->pred, fixed_size, cut), fact->kind,
                           fact->reason);
    }
}

static void add_old_inputs(Cut *cut, bool may_add)
{
    for (int i = 0; i < cut->old->inputs.count; i++) {
        Value input = cut->old->inputs.items[i];
        if (!cut->is_needed[input->node->id])
            continue;
        if (may_add)
            add_input(cut, input->name, input, false, NULL);
        else
            PUSH(cut->arena, &cut->missing, input->name);
    }
    if (cut->missing.count)
        cut_refuse_missing(cut->arena, (NameList){cut->missing.items, cut->missing.count});
}

Graph *cut_load(Context *context, const ModelFile *file, const LoadOptions *options)
{
    const Graph *old = file->decoded;
    NameList from = options->from, to = options->to;
    Env *env = old->env;
    Site site = env->site;
    graph_require_supported(old);
    Scratch scratch;
    Arena *arena = scratch_begin(env, &scratch);
    Cut cut = {arena,
               old,
               options,
               graph_begin(context, old->name, NULL),
               NEW_ARRAY(arena, Value, old->value_count),
               .is_needed = NEW_ARRAY(arena, bool, old->node_count)};
    Sources inputs = find_all(&cut, from), outputs = find_all(&cut, to);
    for (int i = 0; i < old->outputs.count && !to.count; i++)
        PUSH(arena, &outputs,
             (SourceValue){.name = old->outputs.items[i].name, .value = old->outputs.items[i].value});
    Map fresh = {0}, returned = {0};
    for (const SourceValue *input = inputs.items; input && input < inputs.items + inputs.count; input++)
        add_input(&cut, input->name, input->value, input->value->node->op->primitive != PRIM_INPUT, &fresh);
    if (from.count)
        assumptions_end(load_end_inputs(cut.graph, options), NULL);
    for (int i = 0; i < options->size_count; i++)
        know_symbol(&cut, dim_symbol(cut.graph->pool, options->sizes[i].symbol));
    for (int i = 0; i < outputs.count; i++)
        need_value(&cut, outputs.items[i].value);
    Nodes order = graph_source_order(old, arena);
    mark_needed(&cut, order);
    add_old_inputs(&cut, !from.count);
    keep_constraints(&cut);
    for (int i = 0; i < order.count; i++)
        if (cut.is_needed[order.items[i]->id] && order.items[i]->op->primitive != PRIM_INPUT)
            copy_node(&cut, order.items[i]);
    env->site = site;
    graph_carry_sources(cut.graph, old, cut.new_values);
    graph_inherit(cut.graph, old);
    for (const SourceValue *output = outputs.items; output && output < outputs.items + outputs.count;
         output++) {
        if (!map_get_string(&returned, output->name))
            graph_add_output(cut.graph, output->name, cut.new_values[output->value->id]);
        map_put_string(arena, &returned, output->name, output);
    }
    scratch_end(&scratch);
    return cut.graph;
}

static bool is_listed(NameList names, const char *name)
{
    for (int i = 0; i < names.count; i++)
        if (strcmp(names.items[i], name) == 0)
            return true;
    return false;
}

LoadOptions cut_take_options(Arena *arena, LoadOptions *options)
{
    VEC(InputType) types[2] = {{0}}; /* of the whole model, and of the part */
    VEC(InputValue) values[2] = {{0}};
    for (int i = 0; i < options->input_type_count; i++) {
        int side = is_listed(options->from, options->input_types[i].input);
        PUSH(arena, &types[side], options->input_types[i]);
    }
    for (int i = 0; i < options->value_count; i++) {
        int side = is_listed(options->from, options->values[i].input);
        PUSH(arena, &values[side], options->values[i]);
    }
    options->input_types = types[0].items;
    options->input_type_count = types[0].count;
    options->values = values[0].items;
    options->value_count = values[0].count;
    return (LoadOptions){.from = options->from,
                         .to = options->to,
                         .input_types = types[1].items,
                         .input_type_count = types[1].count,
                         .values = values[1].items,
                         .value_count = values[1].count};
}

static bool is_computed(SourceValue source)
{
    Primitive primitive = source.value ? source.value->node->op->primitive : PRIM_INPUT;
    const char *op = source.site.op ? source.site.op : "input";
    if (primitive == PRIM_INPUT)
        return source.value && strcmp(source.name, source.value->name) != 0;
    return primitive != PRIM_CONST || (strcmp(op, "Constant") != 0 && strcmp(op, "const") != 0 &&
                                       strcmp(op, "input") != 0 && !source.value->known.blob);
}

void graph_expose_values(Graph *graph)
{
    Scratch scratch;
    Arena *arena = scratch_begin(graph->env, &scratch);
    int count = graph->outputs.count;
    Output *outputs = COPY_ARRAY(arena, Output, graph->outputs.items, count);
    Map own = {0}, listed = {0};
    for (int i = 0; i < count; i++)
        map_put_string(arena, &own, outputs[i].name, &outputs[i]);
    int capacity = graph->source_values.count + count;
    Output *exposed = NEW_ARRAY(arena, Output, capacity);
    int length = 0;
    for (int i = 0; i < capacity; i++) {
        int at = i - graph->source_values.count;
        SourceValue source = at < 0 ? graph->source_values.items[i] : (SourceValue){.name = outputs[at].name};
        const Output *output = map_get_string(&own, source.name);
        if (map_get_string(&listed, source.name) || (!output && !is_computed(source)))
            continue;
        map_put_string(arena, &listed, source.name, graph);
        exposed[length++] = (Output){source.name, output ? output->value : source.value};
    }
    Checkpoint checkpoint;
    graph_checkpoint(graph, &checkpoint, arena);
    CHECKPOINT_SAVE(graph->facts, graph->outputs);
    graph->outputs.items = NULL;
    graph->outputs.count = graph->outputs.capacity = 0;
    for (int i = 0; i < length; i++)
        graph_add_output(graph, exposed[i].name, exposed[i].value);
    checkpoint_end(&checkpoint);
    scratch_end(&scratch);
}
