#include "frontend/onnx/inputs.h"

#include "frontend/common/respell.h"
#include "frontend/onnx/dim_params.h"
#include "frontend/onnx/input_ranks.h"
#include "frontend/onnx/weights.h"

#include <string.h>

typedef struct Equation {
    Dim expression, size;
} Equation;

typedef struct InputSymbols {
    Importer *importer;
    Map taken;           /* the names of symbols that the model uses */
    Map bound;           /* the symbols that the inputs' sizes give */
    Map dims;            /* the text of a dim, to what it became */
    VEC(Equation) fixed; /* the expressions that the caller gives a size */
    int fresh_count;
    const GraphProto *graph;
    const Map *implied_ranks; /* once an input has needed them */
    bool is_merged_decoder;
} InputSymbols;

static void take_symbol(void *user, Dim symbol)
{
    InputSymbols *symbols = user;
    map_put_string(symbols->importer->arena, &symbols->taken, dim_symbol_name(symbol), symbol);
}

static Dim fresh_symbol(InputSymbols *symbols)
{
    const char *name;
    do
        name = arena_format(symbols->importer->arena, "d%d", symbols->fresh_count++);
    while (map_get_string(&symbols->taken, name));
    return dim_symbol(symbols->importer->graph->pool, name);
}

/* Optimum gives some dims of a decoder names that are untrue while it reads a prompt. The mask is then longer
 * than the past by more than 1. And a merged decoder, which has one branch for the prompt and one for later
 * tokens, gets a dummy of any length for the cache that the first does not read. Its mask may also have
 * the name that is true in the first branch alone. */
static const char *meant_text(const InputSymbols *symbols, const ValueInfoProto *input, size_t axis)
{
    const char *text = onnx_declared_shape(input)->dim[axis]->dim_param;
    if (!text)
        return NULL;
    if (strcmp(text, "past_sequence_length + 1") == 0)
        return symbols->is_merged_decoder ? NULL : "past_sequence_length + sequence_length";
    if (strcmp(text, "past_decoder_sequence_length + 1") == 0)
        return symbols->is_merged_decoder ? NULL : "past_decoder_sequence_length + decoder_sequence_length";
    if (symbols->is_merged_decoder && strcmp(input->name, "attention_mask") == 0 &&
        strcmp(text, "sequence_length") == 0)
        return "attention_mask_sequence_length";
    bool is_dummy = symbols->is_merged_decoder && strstr(input->name, "past_key_values.");
    return is_dummy && strcmp(text, "encoder_sequence_length") == 0 ? "past_encoder_sequence_length" : text;
}

/* The first pass: names become symbols, which are bound since they stand alone. */
static void note_dim(InputSymbols *symbols, const char *text)
{
    Importer *importer = symbols->importer;
    if (onnx_dim_is_unnamed(text) || map_get_string(&symbols->dims, text))
        return;
    Dim dim = onnx_dim_expression(importer->context, text);
    Dim name = dim_symbol(importer->graph->pool, respell_symbol(importer->arena, text));
    Dim size = fixed_size_of(load_fixed_sizes(importer->options), name);
    if (dim && size)
        PUSH(importer->arena, &symbols->fixed, (Equation){dim, size});
    dim = dim && !size ? dim : name;
    if (dim_symbol_name(dim))
        map_put(importer->arena, &symbols->bound, dim, dim);
    dim_visit_symbols(dim, take_symbol, symbols);
    map_put_string(importer->arena, &symbols->dims, text, dim);
}

/* An expression stays if the sizes give all its symbols, or all but one in which it is linear. */
static Dim input_dim(InputSymbols *symbols, const ValueInfoProto *input, size_t axis)
{
    const Onnx__Dimension *proto = onnx_declared_shape(input)->dim[axis];
    const char *text = meant_text(symbols, input, axis);
    Importer *importer = symbols->importer;
    if (proto->has_dim_value && proto->dim_value >= 0)
        return dim_const(importer->graph, proto->dim_value);
    if (onnx_dim_is_unnamed(text))
        return fresh_symbol(symbols);
    Dim dim = map_get_string(&symbols->dims, text), symbol = NULL, rest;
    int unbound = onnx_unknown_symbols(dim, &symbols->bound, &symbol);
    if (!unbound)
        return dim;
    int64_t coefficient;
    if (unbound > 1 || !dim_linear_in(dim, symbol, &coefficient, &rest)) {
        dim = symbol = fresh_symbol(symbols);
        map_put_string(importer->arena, &symbols->dims, text, dim);
    }
    map_put(importer->arena, &symbols->bound, symbol, dim);
    return dim;
}

/* With `past + 1` fixed to 9, the `past` of the other inputs must be 8. */
static void declare_fixed_expressions(const InputSymbols *symbols)
{
    Importer *importer = symbols->importer;
    for (int i = 0; i < symbols->fixed.count; i++) {
        Equation equation = symbols->fixed.items[i];
        Dim expression = dim_substitute(equation.expression, load_fixed_size, (void *)importer->options);
        if (dims_all_in(dim_symbols(expression), &symbols->bound))
            facts_add(importer->graph->facts, pred_eq(expression, equation.size), FACT_DECLARED,
                      arena_format(importer->arena, "%s is fixed to %s",
                                   dim_string(importer->arena, equation.expression),
                                   dim_string(importer->arena, equation.size)));
    }
}

typedef struct Input {
    InputSymbols *symbols;
    const ValueInfoProto *proto;
    bool retyped;
    Value value;
} Input;

/* For an input without a shape: a fresh symbol for each axis that its readers demand. */
static Type implied_type(InputSymbols *symbols, const char *name, DType dtype)
{
    Arena *arena = symbols->importer->arena;
    if (!symbols->implied_ranks) {
        Map ranks = onnx_implied_ranks(arena, symbols->graph);
        symbols->implied_ranks = COPY_ARRAY(arena, Map, &ranks, 1);
    }
    const int *rank = map_get_string(symbols->implied_ranks, name);
    if (!rank)
        fail_as(symbols->importer->env, STATUS_UNSUPPORTED,
                "the input '%s' of unknown rank (give its type with --input)", name);
    Dim *dims = NEW_ARRAY(arena, Dim, *rank);
    for (int i = 0; i < *rank; i++)
        dims[i] = fresh_symbol(symbols);
    return (Type){dtype, *rank, dims};
}

static Type declared_type(InputSymbols *symbols, const ValueInfoProto *input)
{
    Env *env = symbols->importer->env;
    if (!input->type)
        fail(env, "the input '%s' has no type", input->name);
    if (!onnx_declared_tensor(input))
        fail_as(env, STATUS_UNSUPPORTED, "an input that is no tensor");
    DType dtype = onnx_dtype_of_code(env, onnx_declared_tensor(input)->elem_type);
    const Onnx__Shape *shape = onnx_declared_shape(input);
    if (!shape)
        return implied_type(symbols, input->name, dtype);
    check_rank(env, shape->n_dim);
    Dim *dims = NEW_ARRAY(symbols->importer->arena, Dim, shape->n_dim);
    for (size_t i = 0; i < shape->n_dim; i++)
        dims[i] = input_dim(symbols, input, i);
    return (Type){dtype, (int)shape->n_dim, dims};
}

static Ints declared_sizes(Arena *arena, const ValueInfoProto *input)
{
    const Onnx__Shape *shape = onnx_declared_shape(input);
    if (!shape)
        return NO_INTS;
    int64_t *sizes = NEW_ARRAY(arena, int64_t, shape->n_dim + 1);
    for (size_t i = 0; i < shape->n_dim; i++)
        sizes[i] = shape->dim[i]->has_dim_value ? shape->dim[i]->dim_value : -1;
    return (Ints){sizes, (int)shape->n_dim};
}

static Value thawed_input(Importer *importer, const ValueInfoProto *input, const char *written)
{
    if (!importer->thaw)
        importer->thaw = thaw_new(importer->arena, importer->graph, importer->pads_same);
    return thaw_add_input(importer->thaw, input->name, written, declared_sizes(importer->arena, input),
                          importer->options->late_sizes);
}

static void add_input(void *argument)
{
    Input *input = argument;
    Importer *importer = input->symbols->importer;
    const char *freed = load_dynamic_type(importer->options, input->proto->name);
    if (freed) {
        input->value = thawed_input(importer, input->proto, freed);
        return;
    }
    Type type = input->retyped ? (Type){F32, 0, NULL} : declared_type(input->symbols, input->proto);
    input->value = load_input(importer->graph, importer->options, input->proto->name, type);
}

/* An input that has an initializer is a weight, unless the caller gives it a type or a value. */
void onnx_import_inputs(Scope *scope, const GraphProto *proto)
{
    Importer *importer = scope->importer;
    Graph *graph = importer->graph;
    Site whole_file = importer->env->site;
    InputSymbols symbols = {.importer = importer, .graph = proto};
    Map weights = onnx_weight_names(importer->arena, proto);
    for (size_t i = 0; i < proto->n_input; i++)
        symbols.is_merged_decoder |= strcmp(proto->input[i]->name, "use_cache_branch") == 0;
    VEC(Input) list = {0};
    for (size_t i = 0; i < proto->n_input; i++) {
        Input input = {&symbols, proto->input[i],
                       load_input_type(importer->options, proto->input[i]->name) ||
                           load_dynamic_type(importer->options, proto->input[i]->name),
                       NULL};
        if (!input.retyped && !load_has_value(importer->options, input.proto->name) &&
            map_get_string(&weights, input.proto->name))
            continue;
        const Onnx__Shape *shape = input.retyped ? NULL : onnx_declared_shape(input.proto);
        for (size_t k = 0; shape && k < shape->n_dim; k++)
            note_dim(&symbols, meant_text(&symbols, input.proto, k));
        PUSH(importer->arena, &list, input);
    }
    for (Input *input = list.items; input && input < list.items + list.count; input++) {
        importer->env->site.op = "input";
        importer->env->site.value = intern(graph->context, input->proto->name);
        const char *lacking = import_attempt(importer->graph, add_input, input);
        if (lacking)
            graph_note_unsupported(graph, lacking);
        scope_define(scope, input->proto->name, lacking ? unknown_item() : tensor_item(input->value));
    }
    importer->env->site = whole_file;
    declare_fixed_expressions(&symbols);
    importer->assumptions = load_end_inputs(graph, importer->options);
}

void onnx_check_retyped_inputs(Importer *importer, const GraphProto *proto)
{
    Graph *graph = importer->graph;
    FrozenSizes frozen = {.graph = graph, .arena = importer->arena};
    for (size_t i = 0; importer->options->input_type_count && i < proto->n_input; i++) {
        Value input = graph_find_input(graph, proto->input[i]->name);
        Ints sizes = declared_sizes(importer->arena, proto->input[i]);
        if (input && sizes.items && sizes.count == rank_of(input))
            learn_frozen_sizes(&frozen, input->type, sizes.items);
    }
    const Fact *pin = find_pin(&frozen, graph->facts, 0);
    if (!pin)
        return;
    Site site = pin->origin;
    const char *place = site.node ? site.node : site.value;
    graph->provenance.false_claim =
        intern(graph->context,
               arena_format(importer->arena, "the model would claim that %s can vary, but %s '%s' needs %s",
                            pinned_symbols(&frozen, pin->pred), site.op ? site.op : "an op",
                            place ? place : "", pred_string(importer->arena, pin->pred)));
}
