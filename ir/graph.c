/* The life of a graph, and its inputs, outputs, updates and source values. */
#include "ir/graph.h"

#include "base/nearest.h"
#include "ir/building.h"
#include "ir/graph_facts.h"
#include "ir/lists.h"
#include "ir/node.h"
#include "ir/require.h"

#include <string.h>

static void destroy(void *argument)
{
    Graph *graph = argument;
    graph->cleanup.run = NULL;
    graph_free(graph);
}

void graph_hold(Graph *graph)
{
    if (!graph->cleanup.run)
        defer(graph->env, &graph->cleanup, destroy, graph);
}

Graph *graph_keep(Graph *graph)
{
    if (graph->cleanup.run)
        defer_cancel(graph->env, &graph->cleanup);
    graph->cleanup.run = NULL;
    return graph;
}

Graph *graph_begin(Context *context, const char *name, Facts *facts)
{
    Env *env = context->env;
    Graph *graph = env_alloc(env, sizeof *graph);
    *graph = (Graph){
        .context = context, .env = env, .pool = context->pool, .arena = {.env = env}, .references = 1};
    graph_hold(graph);
    graph->building = NEW(&graph->arena, Building);
    graph->building->lists.env = graph->building->trial.env = env;
    if (!facts)
        graph->facts = facts_new(context->pool);
    else /* what a checkpoint may still take back is not shared */
        graph->facts = facts_have_checkpoint(facts) ? facts_clone(facts) : facts_retain(facts);
    graph->name = intern(context, name);
    return graph;
}

static void release(Graph *graph)
{
    if (--graph->references > 0)
        return;
    Building *building = graph->building;
    if (building) {
        for (int i = 0; i < building->functions.count; i++)
            release(building->functions.items[i]);
        for (int i = 0; i < building->blobs.count; i++)
            blob_release(building->blobs.items[i]);
        for (int i = 0; i < building->lent_facts.count; i++)
            facts_release(building->lent_facts.items[i]);
        arena_free(&building->lists);
        arena_free(&building->trial);
    }
    facts_release(graph->facts);
    arena_free(&graph->arena);
    env_free(graph->env, graph);
}

void graph_free(Graph *graph)
{
    if (graph)
        release(graph_keep(graph));
}

Arena *builder_arena(Graph *graph)
{
    return graph->building->rule_depth ? &graph->building->lists : &graph->arena;
}

/* The nodes of a trial are thrown away, so nothing may lead to them. */
static void refuse_in_trial(const Graph *graph, const char *what)
{
    if (graph->building->in_trial)
        fail_as(graph->env, STATUS_USAGE, "a decomposition cannot add an %s to the graph", what);
}

static void declare_symbol(void *graph, Dim symbol)
{
    graph_declare(graph, dim_symbol_name(symbol), false);
}

Value graph_add_input(Graph *graph, const char *name, Type type)
{
    refuse_in_trial(graph, "input");
    name = intern(graph->context, name);
    if (graph_find_input(graph, name))
        fail(graph->env, "the input '%.200s' is defined twice", name);
    Site outer = graph->env->site;
    graph->env->site.op = "input";
    graph->env->site.value = name;
    Value input = node_add_result(node_new(graph, graph->context->primitives[PRIM_INPUT], NO_VALUES), type);
    input->name = name;
    for (int i = 0; i < type.rank; i++) {
        dim_visit_symbols(type.dims[i], declare_symbol, graph);
        require_size(graph, type.dims[i]);
    }
    graph->env->site = outer;
    map_put_string(&graph->arena, &graph->building->input_of_name, name,
                   COPY_ARRAY(&graph->arena, int, &graph->inputs.count, 1));
    CHECKPOINT_SAVE(graph->facts, graph->inputs);
    PUSH(&graph->arena, &graph->inputs, input);
    return input;
}

Value graph_find_input(const Graph *graph, const char *name)
{
    const int *position = map_get_string(&graph->building->input_of_name, name);
    Value input = position && *position < graph->inputs.count ? graph->inputs.items[*position] : NULL;
    return input && strcmp(input->name, name) == 0 ? input : NULL;
}

int graph_input_position(const Graph *graph, Value input)
{
    const int *position = map_get_string(&graph->building->input_of_name, input->name);
    return position && graph_find_input(graph, input->name) == input ? *position : -1;
}

Value graph_input(const Graph *graph, const char *name)
{
    Value input = graph_find_input(graph, name);
    if (input)
        return input;
    Nearest nearest = {.wanted = name};
    for (int i = 0; i < graph->inputs.count; i++)
        nearest_offer(&nearest, graph->inputs.items[i]->name);
    fail_unknown(graph->env, STATUS_USAGE, "input", &nearest);
}

/* The maps hold positions, since the items move as a list grows. A position is stale if the item was dropped
 * since, by a checkpoint or by `differentiate`. */
void graph_add_output(Graph *graph, const char *name, Value value)
{
    refuse_in_trial(graph, "output");
    name = intern(graph->context, name);
    int *position = map_number(&graph->arena, &graph->building->output_of_name, name, graph->outputs.count);
    Output earlier = *position < graph->outputs.count ? graph->outputs.items[*position] : (Output){0};
    if (earlier.name == name && earlier.value != value)
        fail(graph->env, "two outputs have the name '%.200s'", name);
    CHECKPOINT_SAVE(graph->facts, *position);
    *position = graph->outputs.count;
    CHECKPOINT_SAVE(graph->facts, graph->outputs);
    PUSH(&graph->arena, &graph->outputs, (Output){name, value});
}

void graph_set_update(Graph *graph, Value input, Value value)
{
    refuse_in_trial(graph, "update");
    if (input->node->op->primitive != PRIM_INPUT)
        fail(graph->env, "only an input can be updated");
    require_type(value, input->type, "the new value");
    int *position = map_number(&graph->arena, &graph->building->update_of_input, input, graph->updates.count);
    if (*position >= graph->updates.count || graph->updates.items[*position].input != input) {
        *position = graph->updates.count;
        CHECKPOINT_SAVE(graph->facts, graph->updates);
        PUSH(&graph->arena, &graph->updates, (Update){input, value});
    }
    CHECKPOINT_SAVE(graph->facts, graph->updates.items[*position]);
    graph->updates.items[*position].value = value;
}

void graph_apply_in_place(Node *node)
{
    Graph *graph = node->graph;
    Map *inputs = &graph->building->input_of_update;
    for (int i = 0; i < MIN(node->operand_count, node->result_count) && i < MAX_NAMED_OPERANDS; i++) {
        Value operand = node->operands[i];
        if (!operand || !(node->op->in_place >> i & 1))
            continue;
        for (int earlier = 0; earlier < i; earlier++)
            if (node->operands[earlier] == operand && node->op->in_place >> earlier & 1)
                fail(graph->env, "%s updates operands %d and %d in place, so one value cannot be both",
                     node->op->name, earlier + 1, i + 1);
        Value input = operand->node->op->primitive == PRIM_INPUT ? operand : map_get(inputs, operand);
        if (input) {
            graph_set_update(graph, input, node->results[i]);
            map_put(&graph->arena, inputs, node->results[i], input);
        }
    }
}

void graph_name_value(Graph *graph, const char *name, Value value)
{
    if (graph->building->in_trial)
        return;
    name = intern(graph->context, name);
    CHECKPOINT_SAVE(graph->facts, graph->source_values);
    PUSH(&graph->arena, &graph->source_values, (SourceValue){name, value, graph->env->site, NO_VALUES});
    if (value && !value->name)
        value->name = name;
}

void graph_note_operands(Graph *graph, int first, Values operands)
{
    operands = values_copy(&graph->arena, operands);
    for (int i = first; i < graph->source_values.count; i++)
        graph->source_values.items[i].operands = operands;
}

void graph_note_unsupported(Graph *graph, const char *what)
{
    what = intern(graph->context, what);
    int position =
        *map_number(&graph->arena, &graph->building->unsupported_by_name, what, graph->unsupported.count);
    if (position == graph->unsupported.count)
        PUSH(&graph->arena, &graph->unsupported, (Unsupported){what, 0});
    graph->unsupported.items[position].count++;
}

void graph_require_supported(const Graph *graph)
{
    if (graph->unsupported.count == 0)
        return;
    Scratch scratch;
    Text list = {.arena = scratch_begin(graph->env, &scratch)};
    for (int i = 0; i < graph->unsupported.count; i++) {
        const Unsupported *item = &graph->unsupported.items[i];
        text_format(&list, "%s%.200s (%d)", i ? ", " : "", item->what, item->count);
    }
    graph->env->site = (Site){.source = graph->env->site.source};
    fail_as(graph->env, STATUS_UNSUPPORTED, "the model uses what dimc does not support: %s",
            text_string(&list));
}

Node *graph_definer(const Graph *graph, Dim symbol)
{
    Node *const *cell = map_get(&graph->building->definers, symbol);
    return cell ? *cell : NULL;
}

static bool any_has_definer(const Graph *graph, Dims symbols)
{
    for (int i = 0; i < symbols.count; i++)
        if (graph_definer(graph, symbols.items[i]))
            return true;
    return false;
}

bool graph_depends_on_data(const Graph *graph, Dim dim)
{
    return any_has_definer(graph, dim_symbols(dim));
}

bool graph_pred_depends_on_data(const Graph *graph, Pred pred)
{
    return any_has_definer(graph, pred_symbols(pred));
}
