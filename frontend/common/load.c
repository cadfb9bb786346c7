#include "frontend/common/load.h"

#include "base/nearest.h"
#include "frontend/syntax/snippet.h"
#include "ir/bindings.h"

#include <string.h>

Dim load_fixed_size(void *options, Dim symbol)
{
    return fixed_size_of(load_fixed_sizes(options), symbol);
}

static const char *last_type(const InputType *types, int count, const char *name)
{
    for (int i = count - 1; i >= 0; i--)
        if (strcmp(types[i].input, name) == 0)
            return types[i].type;
    return NULL;
}

const char *load_input_type(const LoadOptions *options, const char *name)
{
    return last_type(options->input_types, options->input_type_count, name);
}

const char *load_dynamic_type(const LoadOptions *options, const char *name)
{
    return last_type(options->dynamic, options->dynamic_count, name);
}

static const InputValue *find_value(const LoadOptions *options, const char *name)
{
    for (int i = 0; i < options->value_count; i++)
        if (strcmp(options->values[i].input, name) == 0)
            return &options->values[i];
    return NULL;
}

bool load_has_value(const LoadOptions *options, const char *name)
{
    return find_value(options, name) != NULL;
}

static void declare(void *facts, Dim symbol)
{
    facts_declare(facts, dim_symbol_name(symbol), false);
}

/* A fixed symbol is declared like any other. That keeps its name taken, and shows that the option applied. */
Value load_input(Graph *graph, const LoadOptions *options, const char *name, Type type)
{
    const char *written = load_input_type(options, name);
    if (written)
        type = text_parse_type(graph->context,
                               (Snippet){"--input", written, graph->facts, true, load_fixed_sizes(options)});
    if (options->retype)
        type = options->retype(options->retype_user, graph, name, type);
    Dim *dims = NEW_ARRAY(&graph->arena, Dim, type.rank);
    for (int i = 0; i < type.rank; i++) {
        dim_visit_symbols(type.dims[i], declare, graph->facts);
        dims[i] = dim_substitute(type.dims[i], load_fixed_size, (void *)options);
    }
    type.dims = dims;
    const InputValue *value = options->fitting ? NULL : find_value(options, name);
    return value ? input_value_build(graph, value, type) : graph_add_input(graph, name, type);
}

void load_check_input_name(const Graph *graph, const char *name)
{
    if (graph_find_input(graph, name))
        return;
    Nearest nearest = {.wanted = name};
    for (int i = 0; i < graph->inputs.count; i++)
        nearest_offer(&nearest, graph->inputs.items[i]->name);
    fail_unknown(graph->env, STATUS_INVALID, "input", &nearest);
}

static void check_fixed_size(Graph *graph, NamedSize fixed)
{
    if (facts_find_symbol(graph->facts, fixed.symbol))
        return;
    Nearest nearest = {.wanted = fixed.spelling ? fixed.spelling : fixed.symbol};
    for (int i = 0; i < facts_symbol_count(graph->facts); i++)
        nearest_offer(&nearest, facts_symbol(graph->facts, i)->name);
    fail_unknown(graph->env, STATUS_INVALID, "symbol", &nearest);
}

/* A symbol that cancels out of its dim, as in `N - N`, is declared but is in no type. */
static void check_symbols_are_bound(const Graph *graph, const LoadOptions *options)
{
    Scratch scratch;
    Arena *arena = scratch_begin(graph->env, &scratch);
    Binding *bindings;
    Map bound = {0};
    for (int i = 0, count = graph_bindings(graph, arena, &bindings); i < count; i++)
        map_put(arena, &bound, bindings[i].symbol, graph);
    for (int i = 0; i < facts_symbol_count(graph->facts); i++) {
        const Symbol *symbol = facts_symbol(graph->facts, i);
        if (!symbol->from_data && !map_get(&bound, symbol->dim) &&
            !fixed_size_of(load_fixed_sizes(options), symbol->dim))
            fail(graph->env, "no input size gives the symbol '%.200s'%s", symbol->name,
                 options->value_count ? ", and no value fixes it" : ", which cancels out of its dim");
    }
    scratch_end(&scratch);
}

typedef struct ValueFitting {
    Arena *arena;
    ModelReader reader;
    Context *context;
    const ModelFile *file;
    LoadOptions options;
    NamedSizes sizes;
    bool is_done;
} ValueFitting;

/* Fits the values, and then leaves the reader by a failure, since that frees all that the reader holds. */
static _Noreturn void fit_and_stop(Graph *graph, ValueFitting *fitting)
{
    const LoadOptions *options = &fitting->options;
    for (int i = 0; i < options->value_count; i++) {
        if (!graph_find_input(graph, options->values[i].input))
            graph_require_supported(graph); /* it may be an input of a type that dimc lacks */
        load_check_input_name(graph, options->values[i].input);
    }
    input_values_fit(graph, fitting->arena, options->values, options->value_count, &fitting->sizes);
    fitting->is_done = true;
    fail(graph->env, "the model was read only as far as its inputs");
}

static void read_inputs(void *argument)
{
    const ValueFitting *fitting = argument;
    fitting->reader(fitting->context, fitting->file, &fitting->options);
}

void load_fit_values(Arena *arena, ModelReader reader, Context *context, const ModelFile *file,
                     LoadOptions *options)
{
    if (!options->value_count)
        return;
    ValueFitting fitting = {arena, reader, context, file, *options, {0}, false};
    fitting.options.fitting = &fitting;
    for (int i = 0; i < options->size_count; i++)
        PUSH(arena, &fitting.sizes, options->sizes[i]);
    protect(arena->env, read_inputs, &fitting);
    if (!fitting.is_done)
        fail_raise(arena->env);
    options->sizes = fitting.sizes.items;
    options->size_count = fitting.sizes.count;
}

Assumptions *load_end_inputs(Graph *graph, const LoadOptions *options)
{
    Env *env = graph->env;
    Site site = env->site;
    env->site = (Site){.source = site.source};
    for (int i = 0; i < options->input_type_count; i++)
        if (!load_has_value(options, options->input_types[i].input))
            load_check_input_name(graph, options->input_types[i].input);
    for (int i = 0; i < options->dynamic_count; i++)
        load_check_input_name(graph, options->dynamic[i].input);
    for (int i = 0; i < options->size_count; i++)
        check_fixed_size(graph, options->sizes[i]);
    if (options->fitting)
        fit_and_stop(graph, options->fitting);
    env->site = site;
    check_symbols_are_bound(graph, options);
    return assumptions_begin(graph, options->assumptions, options->assumption_count,
                             load_fixed_sizes(options));
}
