#include "report/inspect.h"

#include "ir/bindings.h"
#include "ir/build/opaque.h"
#include "ir/lists.h"
#include "report/values.h"
#include "report/why.h"
#include "symshape/solved/solve.h"
#include "symshape/solved/typical.h"

#include <string.h>

enum { MOST_REASONS = 24 };

static Map uses_in_inputs(Arena *arena, const Graph *graph)
{
    Map uses = {0};
    for (int i = 0; i < graph->inputs.count; i++)
        for (int axis = 0; axis < rank_of(graph->inputs.items[i]); axis++)
            ++*map_number(arena, &uses, dim_of(graph->inputs.items[i], axis), 0);
    return uses;
}

/* A symbol that was fixed, or whose input got another type, is declared but no part of the model. */
static void list_symbols(Arena *arena, const Graph *graph, const RowIndex *rows, Inspection *result)
{
    Binding *bindings;
    Map binding_of = {0}, example_of = {0}, uses = uses_in_inputs(arena, graph);
    for (int i = graph_bindings(graph, arena, &bindings) - 1; i >= 0; i--)
        map_put(arena, &binding_of, bindings[i].symbol, &bindings[i]);
    SymbolSizes example = {0};
    Truth exists = facts_search_example(graph->facts, arena, (SymbolSizes){0}, &example);
    result->has_example = exists == TRUTH_TRUE;
    result->search_gave_up = exists == TRUTH_UNKNOWN;
    for (int i = 0; result->has_example && i < example.count; i++)
        map_put(arena, &example_of, example.items[i].symbol, &example.items[i].value);

    for (int i = 0; i < facts_symbol_count(graph->facts); i++) {
        const Symbol *symbol = facts_symbol(graph->facts, i);
        const Binding *binding = map_get(&binding_of, symbol->dim);
        const int64_t *size = map_get(&example_of, symbol->dim);
        const Node *definer = graph_definer(graph, symbol->dim);
        if (binding)
            PUSH(arena, &result->symbols,
                 (SymbolRow){symbol->name, symbol->dim, FROM_INPUT,
                             .value = result->inputs.items[binding->input], .axis = binding->axis,
                             .uses = *map_number(arena, &uses, symbol->dim, 0), .example = size ? *size : 1});
        else if (definer)
            PUSH(arena, &result->symbols,
                 (SymbolRow){symbol->name, symbol->dim, FROM_DATA, .value = row_at(rows, definer->site),
                             .definition = opaque_definition(definer)});
    }
}

/* A batch is named so, or is the first axis of an image, or an unnamed first axis of a matrix. */
static bool is_batch(const SymbolRow *symbol)
{
    if (symbol->source != FROM_INPUT)
        return false;
    bool is_generated = symbol->name[0] == 'd' && strspn(symbol->name + 1, "0123456789") > 0;
    return strstr(symbol->name, "batch") || strstr(symbol->name, "Batch") ||
           (symbol->axis == 0 && symbol->value->type.rank >= (is_generated ? 2 : 4));
}

static SymbolSizes choose_typical_sizes(Arena *arena, const Graph *graph, Inspection *result)
{
    int count = result->symbols.count;
    SymbolRow *symbols = result->symbols.items;
    SymbolSize *sizes = NEW_ARRAY(arena, SymbolSize, count);
    for (int i = 0; i < count; i++)
        sizes[i] = (SymbolSize){symbols[i].dim, is_batch(&symbols[i]) ? 1 : TYPICAL_SIZE};
    if (result->has_example && !facts_typical(graph->facts, arena, sizes, count))
        for (int i = 0; i < count; i++)
            sizes[i].value = symbols[i].source == FROM_INPUT ? symbols[i].example : sizes[i].value;
    for (int i = 0; i < count; i++)
        symbols[i].typical = sizes[i].value;
    return (SymbolSizes){sizes, count};
}

static void list_constraints(Arena *arena, const Facts *facts, const RowIndex *rows, Inspection *result)
{
    for (int i = 0; i < facts_count(facts); i++) {
        const Fact *fact = facts_get(facts, i);
        if (fact->kind != FACT_GIVEN)
            PUSH(arena, &result->constraints, (ConstraintRow){fact, row_at(rows, fact->origin), NULL});
    }
}

void inspect_reasons(Arena *arena, const Graph *graph, Inspection *inspection)
{
    int count = inspection->has_example ? MIN(inspection->accepts.count, MOST_REASONS) : 0;
    const Fact **reasons = NEW_ARRAY(arena, const Fact *, count);
    for (int i = 0; i < count; i++)
        reasons[i] = facts_reason_for(graph->facts, arena, inspection->accepts, i);
    inspection->reasons = reasons;
    inspection->reason_count = count;
}

static const char *model_name(const Graph *graph)
{
    const Source *source = graph->source_values.count ? graph->source_values.items[0].site.source : NULL;
    return source ? source->name : graph->name ? graph->name : "main";
}

Inspection *inspect(Arena *arena, const Graph *graph, const char *why, Decomposer decompose)
{
    facts_check_consistent(graph->facts);
    Inspection *result = NEW(arena, Inspection);
    result->model = model_name(graph);
    result->unsupported = graph->unsupported.items;
    result->unsupported_count = graph->unsupported.count;
    const RowIndex *rows = list_values(arena, graph, result);
    list_symbols(arena, graph, rows, result);
    list_constraints(arena, graph->facts, rows, result);
    result->accepts = facts_accepts(graph->facts, arena);
    SymbolSizes typical = choose_typical_sizes(arena, graph, result);
    if (why)
        narrow_to_cause(arena, result, graph, why);
    else
        result->cost = estimate_cost(arena, graph, typical, decompose);
    return result;
}
