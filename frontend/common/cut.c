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
    Value *new_values;   /* by the id of an old value */
    bool *is_needed;     /* by the id of an old node */
    Map known;           /* the symbols that the new graph has */
    Map fresh;           /* a dim of a new input, to the symbol that takes its place */
    Map input_of_symbol; /* in the old graph: the first input that gives it */
    Map asked;           /* the symbols that an op has needed so far */
    VEC(const char *) missing;
} Cut;

static _Noreturn void fail_unknown_name(const Graph *graph, const char *name)
{
    Nearest nearest = {.wanted = name};
    for (int i = 0; i < graph->source_values.count; i++) {
        SourceValue source = graph->source_values.items[i];
        nearest_offer(&nearest, source.name);
        if (source.site.node)
            nearest_offer(&nearest, source.site.node);
    }
    fail_unknown(graph->env, STATUS_INVALID, "value or node", &nearest);
}

static Value value_named(const Graph *graph, const char *name)
{
    Value value = graph_find_input(graph, name);
    for (int i = 0; !value && i < graph->source_values.count; i++)
        if (strcmp(graph->source_values.items[i].name, name) == 0)
            value = graph->source_values.items[i].value;
    for (int i = 0; !value && i < graph->outputs.count; i++)
        if (strcmp(graph->outputs.items[i].name, name) == 0)
            value = graph->outputs.items[i].value;
    return value;
}

/* The value of that name, or else the results of the node of that name. */
static void find_sources(const Cut *cut, const char *name, Sources *found)
{
    const Graph *graph = cut->old;
    Value value = value_named(graph, name);
    int first = found->count;
    if (value)
        PUSH(cut->arena, found, (SourceValue){.name = name, .value = value});
    for (int i = 0; !value && i < graph->source_values.count; i++) {
        SourceValue source = graph->source_values.items[i];
        if (source.site.node && strcmp(source.site.node, name) == 0)
            PUSH(cut->arena, found, source);
    }
    if (found->count == first)
        fail_unknown_name(graph, name);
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

/* The model may come from a cut itself, and then has such names already. */
static Dim fresh_symbol_for(Cut *cut, Dim dim)
{
    for (size_t number = cut->fresh.count; !map_get(&cut->fresh, dim); number++) {
        const char *name = arena_format(cut->arena, "cut%zu", number);
        Dim symbol = dim_symbol(cut->graph->pool, name);
        if (facts_find_symbol(cut->old->facts, name) || map_get(&cut->known, symbol))
            continue;
        know_symbol(cut, symbol);
        map_put(cut->arena, &cut->fresh, dim, symbol);
    }
    return map_get(&cut->fresh, dim);
}

/* In a new input, a dim that no input size would give, such as H // 2, becomes a symbol of its own. */
static void add_input(Cut *cut, const char *name, Value old)
{
    if (cut->new_values[old->id])
        return;
    Dim *dims = COPY_ARRAY(cut->arena, Dim, old->type.dims, rank_of(old));
    for (int axis = 0; old->node->op->primitive != PRIM_INPUT && axis < rank_of(old); axis++) {
        bool is_input_symbol = dim_symbol_name(dims[axis]) && !graph_depends_on_data(cut->old, dims[axis]);
        if (!dim_is_constant(dims[axis]) && !is_input_symbol)
            dims[axis] = fresh_symbol_for(cut, dims[axis]);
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
    else if (!map_get(&cut->known, symbol))
        need_value(cut, map_get(&cut->input_of_symbol, symbol));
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
    Binding *bindings;
    for (int i = 0, count = graph_bindings(cut->old, cut->arena, &bindings); i < count; i++)
        map_put(cut->arena, &cut->input_of_symbol, bindings[i].symbol,
                cut->old->inputs.items[bindings[i].input]);
    for (int i = order.count - 1; i >= 0; i--) {
        const Node *node = order.items[i];
        if (!cut->is_needed[node->id] || node->op->primitive == PRIM_INPUT)
            continue;
        for (int k = 0; k < node->operand_count; k++)
            need_value(cut, node->operands[k]);
        need_sizes(cut, node);
    }
}

static void copy_node(Cut *cut, const Node *old)
{
    Value *operands = NEW_ARRAY(cut->arena, Value, old->operand_count);
    for (int i = 0; i < old->operand_count; i++)
        operands[i] = old->operands[i] ? cut->new_values[old->operands[i]->id] : NULL;
    cut->graph->env->site = old->site;
    builder_name_symbols(cut->graph, old->defines);
    Values results = node_substitute(cut->graph, old, operands, load_fixed_size, (void *)cut->options);
    builder_name_symbols(cut->graph, NO_DIMS);
    for (int i = 0; i < results.count; i++)
        if (!cut->new_values[old->results[i]->id])
            cut->new_values[old->results[i]->id] = results.items[i];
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

        cut->graph->env->site = fact->origin;
        if (dims_all_in(pred_symbols(fact->pred), &cut->known) &&
            (!origin || cut->is_needed[origin->node->id]))
            graph_add_fact(cut->graph, pred_substitute(fact->pred, load_fixed_size, (void *)cut->options),
                           fact->kind, fact->reason);
    }
}

static void add_old_inputs(Cut *cut, bool may_add)
{
    for (int i = 0; i < cut->old->inputs.count; i++) {
        Value input = cut->old->inputs.items[i];
        if (!cut->is_needed[input->node->id])
            continue;
        if (may_add)
            add_input(cut, input->name, input);
        else
            PUSH(cut->arena, &cut->missing, input->name);
    }
    if (cut->missing.count)
        cut_refuse_missing(cut->arena, (NameList){cut->missing.items, cut->missing.count});
}

/* The input of the cut that an old update still applies to, or NULL. `--to` leaves no update. */
static Value updated_input(const Cut *cut, Update update)
{
    Value input = cut->options->to.count ? NULL : cut->new_values[update.input->id];
    return input && input->node->op->primitive == PRIM_INPUT ? input : NULL;
}

static void need_results(Cut *cut, Sources outputs)
{
    for (int i = 0; i < outputs.count; i++)
        need_value(cut, outputs.items[i].value);
    for (int i = 0; i < cut->old->updates.count; i++)
        if (updated_input(cut, cut->old->updates.items[i]))
            need_value(cut, cut->old->updates.items[i].value);
}

static void add_results(Cut *cut, Sources outputs)
{
    Map added = {0};
    for (int i = 0; i < outputs.count; i++) {
        SourceValue output = outputs.items[i];
        if (!map_get_string(&added, output.name))
            graph_add_output(cut->graph, output.name, cut->new_values[output.value->id]);
        map_put_string(cut->arena, &added, output.name, output.value);
    }
    for (int i = 0; i < cut->old->updates.count; i++) {
        Update update = cut->old->updates.items[i];
        if (updated_input(cut, update))
            graph_set_update(cut->graph, updated_input(cut, update), cut->new_values[update.value->id]);
    }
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
    for (int i = 0; i < inputs.count; i++)
        add_input(&cut, inputs.items[i].name, inputs.items[i].value);
    if (from.count)
        assumptions_end(load_end_inputs(cut.graph, options), NULL);
    for (int i = 0; i < options->size_count; i++)
        know_symbol(&cut, dim_symbol(cut.graph->pool, options->sizes[i].symbol));
    need_results(&cut, outputs);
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
    add_results(&cut, outputs);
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
