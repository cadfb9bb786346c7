#include "frontend/onnx/metadata.h"

#include "frontend/onnx/dim_params.h"
#include "frontend/syntax/snippet.h"
#include "ir/provenance.h"

#include <string.h>

typedef struct Metadata {
    Map entries;
    Map updates;      /* the name of an output, to that of the input that it updates */
    Map sizes;        /* a symbol of the export, to the dim that it is here */
    VEC(int) waiting; /* the numbers of the constraints that are not restored yet */
} Metadata;

static const char *constraint_entry(Importer *importer, int number, const char *part)
{
    const char *key = arena_format(importer->arena, CONSTRAINT_KEY "%d%s", number, part);
    return intern(importer->graph->context, map_get_string(&importer->metadata->entries, key));
}

void onnx_read_metadata(Importer *importer, const ModelProto *model)
{
    Arena *arena = importer->arena;
    Metadata *metadata = importer->metadata = NEW(arena, Metadata);
    for (size_t i = 0; i < model->n_metadata_props; i++) {
        const EntryProto *entry = model->metadata_props[i];
        map_put_string(arena, &metadata->entries, entry->key, entry->value);
        if (strncmp(entry->key, OWN_KEYS, strlen(OWN_KEYS)) != 0)
            graph_add_property(importer->graph, entry->key, entry->value);
        if (strncmp(entry->key, UPDATE_KEY, strlen(UPDATE_KEY)) == 0)
            map_put_string(arena, &metadata->updates, entry->value, entry->key + strlen(UPDATE_KEY));
    }
    for (int i = 0; constraint_entry(importer, i, ""); i++)
        PUSH(arena, &metadata->waiting, i);
    Provenance *provenance = &importer->graph->provenance;
    provenance->title = intern(importer->context, model->graph->name);
    provenance->description = intern(importer->context, model->doc_string);
    provenance->domain = intern(importer->context, model->domain);
    provenance->version = model->model_version;
}

const char *onnx_output_name(const Importer *importer, const char *output)
{
    const char *key = arena_format(importer->arena, OUTPUT_KEY "%s", output);
    const char *name = map_get_string(&importer->metadata->entries, key);
    return name ? name : output;
}

Value onnx_updated_input(const Importer *importer, const char *output)
{
    const char *input = map_get_string(&importer->metadata->updates, output);
    return input ? graph_find_input(importer->graph, input) : NULL;
}

static Dim size_here(void *sizes, Dim symbol)
{
    return map_get(sizes, symbol);
}

/* written = coefficient * symbol + rest gives the one symbol in it that is not found yet. */
static void solve_for_symbol(Importer *importer, Dim written, Dim size)
{
    Map *sizes = &importer->metadata->sizes;
    Dim symbol = NULL, rest;
    int64_t coefficient;
    if (onnx_unknown_symbols(written, sizes, &symbol) != 1 ||
        !dim_linear_in(written, symbol, &coefficient, &rest))
        return;
    Dim multiple = dim_sub(size, dim_substitute(rest, size_here, sizes));
    map_put(importer->arena, sizes, symbol, dim_floordiv_int(multiple, coefficient));
}

/* Matches the declared dims of these values with the inferred ones. With `alone` it takes the dims that are
 * just a symbol, and otherwise the expressions. */
static void find_symbols(const Scope *scope, ValueInfoProto *const *infos, size_t count, bool alone)
{
    for (size_t i = 0; i < count; i++) {
        const Item *item = map_get_string(&scope->items, infos[i]->name);
        const Onnx__Shape *shape = onnx_declared_shape(infos[i]);
        if (!item || !item->tensor || !shape || shape->n_dim != (size_t)rank_of(item->tensor))
            continue;
        for (int axis = 0; axis < rank_of(item->tensor); axis++) {
            const char *text = shape->dim[axis]->dim_param;
            if (!text || is_symbol_name(text) != alone)
                continue;
            Dim written = alone ? dim_symbol(item->tensor->graph->pool, text)
                                : onnx_parse_dim(scope->importer->context, text);
            if (written)
                solve_for_symbol(scope->importer, written, dim_of(item->tensor, axis));
        }
    }
}

static FactKind constraint_kind(const char *name)
{
    for (FactKind kind = FACT_DECLARED; name && kind < FACT_GIVEN; kind++)
        if (strcmp(name, fact_kind_name(kind)) == 0)
            return kind;
    return FACT_DECLARED;
}

/* False if it holds a symbol that is not found yet. */
static bool restore_constraint(Importer *importer, int number)
{
    Graph *graph = importer->graph;
    Map *sizes = &importer->metadata->sizes;
    Snippet snippet = {.label = "metadata_props", .text = constraint_entry(importer, number, "")};
    Pred pred = text_parse_pred(graph->context, snippet);
    if (!dims_all_in(pred_symbols(pred), sizes))
        return false;
    Site outer = graph->env->site;
    graph->env->site.op = constraint_entry(importer, number, ".op");
    graph->env->site.value = constraint_entry(importer, number, ".value");
    facts_add(graph->facts, pred_substitute(pred, size_here, sizes),
              constraint_kind(constraint_entry(importer, number, ".kind")),
              constraint_entry(importer, number, ".reason"));
    graph->env->site = outer;
    return true;
}

void onnx_restore_constraints(const Scope *scope, const GraphProto *proto)
{
    Metadata *metadata = scope->importer->metadata;
    if (!metadata->waiting.count)
        return;
    find_symbols(scope, proto->input, proto->n_input, true);
    find_symbols(scope, proto->input, proto->n_input, false);
    find_symbols(scope, proto->value_info, proto->n_value_info, true);
    find_symbols(scope, proto->output, proto->n_output, true);
    int left = 0;
    for (int i = 0; i < metadata->waiting.count; i++)
        if (!restore_constraint(scope->importer, metadata->waiting.items[i]))
            metadata->waiting.items[left++] = metadata->waiting.items[i];
    metadata->waiting.count = left;
}
