/* Fixes input symbols to sizes, in the types, the attributes, the constants and the constraints. */
#include "passes/specialise.h"

#include "ir/build/rewrite.h"

#include "base/nearest.h"

#include <inttypes.h>

typedef struct Specialiser {
    const Graph *graph;
    Map sizes;    /* symbol -> constant */
    Facts *facts; /* those that are being filled */
    Cleanup cleanup;
} Specialiser;

static Dim size_of_symbol(void *user, Dim symbol)
{
    const Specialiser *specialiser = user;
    return map_get(&specialiser->sizes, symbol);
}

static void begin_facts(Specialiser *specialiser, Facts *facts)
{
    specialiser->facts = facts;
    defer(specialiser->graph->env, &specialiser->cleanup, release_facts, facts);
}

static Dim input_symbol(const Graph *graph, const char *name)
{
    const Symbol *found = facts_find_symbol(graph->facts, name);
    if (found && found->from_data)
        fail(graph->env, "the size %s depends on data, so it cannot be fixed", name);
    if (found)
        return found->dim;
    Nearest nearest = {.wanted = name};
    for (int i = 0; i < facts_symbol_count(graph->facts); i++)
        nearest_offer(&nearest, facts_symbol(graph->facts, i)->name);
    fail_unknown(graph->env, STATUS_INVALID, "symbol", &nearest);
}

/* The sizes go into a copy of the symbolic facts, which then explain any that they refute. */
static void read_sizes(Specialiser *specialiser, Arena *arena, const NamedSize *sizes, int count)
{
    const Graph *graph = specialiser->graph;
    begin_facts(specialiser, facts_clone(graph->facts));
    for (int i = 0; i < count; i++) {
        Dim symbol = input_symbol(graph, sizes[i].symbol), size = dim_like(symbol, sizes[i].size);
        facts_add(specialiser->facts, pred_eq(symbol, size), FACT_DECLARED,
                  arena_format(arena, "%s cannot be fixed to %" PRId64, sizes[i].symbol, sizes[i].size));
        map_put(arena, &specialiser->sizes, symbol, size);
    }
    defer_run(graph->env, &specialiser->cleanup);
}

/* They stay the specialiser's, until it ends its cleanup. */
static Facts *substituted_facts(Specialiser *specialiser)
{
    const Graph *graph = specialiser->graph;
    Site site = graph->env->site;
    begin_facts(specialiser, facts_new(graph->pool));
    for (int i = 0; i < facts_symbol_count(graph->facts); i++) {
        const Symbol *symbol = facts_symbol(graph->facts, i);
        if (!size_of_symbol(specialiser, symbol->dim))
            facts_declare(specialiser->facts, symbol->name, symbol->from_data);
    }
    for (int i = 0; i < facts_count(graph->facts); i++) {
        const Fact *fact = facts_get(graph->facts, i);
        graph->env->site = fact->origin;
        facts_add(specialiser->facts, pred_substitute(fact->pred, size_of_symbol, specialiser), fact->kind,
                  fact->reason);
    }
    graph->env->site = site;
    return specialiser->facts;
}

static Values specialise_node(void *specialiser, Graph *graph, const Node *old, const Value *operands)
{
    return node_substitute(graph, old, operands, size_of_symbol, specialiser);
}

Graph *specialise(const Graph *graph, const NamedSize *sizes, int count)
{
    Scratch scratch;
    Specialiser specialiser = {.graph = graph};
    read_sizes(&specialiser, scratch_begin(graph->env, &scratch), sizes, count);
    Rewrite rewrite = {
        .node = specialise_node, .user = &specialiser, .substitute = size_of_symbol, .keeps_sources = true};
    rewrite.facts = substituted_facts(&specialiser);
    Graph *result = graph_rewrite(graph, &rewrite);
    defer_run(graph->env, &specialiser.cleanup);
    scratch_end(&scratch);
    return result;
}
