/* The inputs of an ONNX model. A dim there is a number, a name, an expression that an exporter wrote, or
 * nothing. It also restores the constraints that dimc's own export keeps in the model's metadata. */
#include "frontend/onnx/importer.h"
#include "frontend/text/text.h"

#include <string.h>

typedef struct Inputs {
    Importer *importer;
    Map taken; /* the names of symbols that the model uses */
    Map bound; /* the symbols that the inputs' sizes give */
    Map dims;  /* the text of a dim, to what it became */
    int fresh_count;
} Inputs;

typedef struct Parse {
    Context *context;
    const char *text;
    Dim dim;
} Parse;

static void parse_dim(void *argument)
{
    Parse *parse = argument;
    parse->dim = text_parse_dim(parse->context, (Snippet){.label = "dim_param", .text = parse->text});
}

static bool is_anonymous(const char *text)
{
    return !text || !*text || strcmp(text, "?") == 0 || strcmp(text, "*") == 0 || strcmp(text, "-1") == 0;
}

/* NULL if the text is a name. "batch-size" is one: a difference has spaces around its sign. */
static Dim as_expression(Importer *importer, const char *text)
{
    if (!strpbrk(text, "+*/%(") && !strstr(text, " - "))
        return NULL;
    Parse parse = {importer->graph->context, text, NULL};
    if (!protect(importer->env, parse_dim, &parse) && importer->env->error.status == STATUS_NO_MEMORY)
        fail_raise(importer->env);
    return parse.dim && !dim_is_constant(parse.dim) && !strchr(text, '#') ? parse.dim : NULL;
}

static void take_symbol(void *user, Dim symbol)
{
    Inputs *inputs = user;
    map_put_string(inputs->importer->arena, &inputs->taken, dim_symbol_name(symbol), symbol);
}

static Dim fresh_symbol(Inputs *inputs)
{
    const char *name;
    do
        name = arena_format(inputs->importer->arena, "d%d", inputs->fresh_count++);
    while (map_get_string(&inputs->taken, name));
    return dim_symbol(inputs->importer->graph->pool, name);
}

/* The first pass: names become symbols, which are bound since they stand alone. */
static void note_dim(Inputs *inputs, const char *text)
{
    Importer *importer = inputs->importer;
    if (is_anonymous(text) || map_get_string(&inputs->dims, text))
        return;
    Dim dim = as_expression(importer, text);
    if (!dim)
        dim = dim_symbol(importer->graph->pool, respell_symbol(importer->arena, text));
    if (dim_symbol_name(dim))
        map_put(importer->arena, &inputs->bound, dim, dim);
    dim_visit_symbols(dim, take_symbol, inputs);
    map_put_string(importer->arena, &inputs->dims, text, dim);
}

typedef struct Unbound {
    const Map *bound;
    Dim symbol;
    int count;
} Unbound;

static void count_unbound(void *user, Dim symbol)
{
    Unbound *unbound = user;
    if (!map_get(unbound->bound, symbol)) {
        unbound->symbol = symbol;
        unbound->count++;
    }
}

/* An expression stays if the sizes give all its symbols, or all but one in which it is linear. */
static Dim input_dim(Inputs *inputs, const Onnx__Dimension *proto)
{
    Importer *importer = inputs->importer;
    if (proto->has_dim_value && proto->dim_value >= 0)
        return dim_const(importer->graph, proto->dim_value);
    if (is_anonymous(proto->dim_param))
        return fresh_symbol(inputs);
    Dim dim = map_get_string(&inputs->dims, proto->dim_param), rest;
    Unbound unbound = {.bound = &inputs->bound};
    dim_visit_symbols(dim, count_unbound, &unbound);
    if (!unbound.count)
        return dim;
    int64_t coefficient;
    if (unbound.count > 1 || !dim_linear_in(dim, unbound.symbol, &coefficient, &rest)) {
        dim = unbound.symbol = fresh_symbol(inputs);
        map_put_string(importer->arena, &inputs->dims, proto->dim_param, dim);
    }
    map_put(importer->arena, &inputs->bound, unbound.symbol, dim);
    return dim;
}

static const Onnx__Shape *declared_shape(const ValueInfoProto *input)
{
    return input->type && input->type->tensor_type ? input->type->tensor_type->shape : NULL;
}

typedef struct Input {
    Inputs *inputs;
    const ValueInfoProto *proto;
    bool retyped;
    Value value;
} Input;

static Type declared_type(Inputs *inputs, const ValueInfoProto *input)
{
    Env *env = inputs->importer->env;
    if (!input->type)
        fail(env, "the input '%s' has no type", input->name);
    if (!input->type->tensor_type)
        fail_as(env, STATUS_UNSUPPORTED, "an input that is no tensor");
    DType dtype = onnx_dtype_of_code(env, input->type->tensor_type->elem_type);
    const Onnx__Shape *shape = declared_shape(input);
    if (!shape)
        fail_as(env, STATUS_UNSUPPORTED, "the input '%s' of unknown rank (give its type with --input)",
                input->name);
    if (shape->n_dim > MAX_RANK)
        fail(env, "the input '%s' has rank %zu, past the limit of %d", input->name, shape->n_dim, MAX_RANK);
    Dim *dims = NEW_ARRAY(inputs->importer->arena, Dim, shape->n_dim);
    for (size_t i = 0; i < shape->n_dim; i++)
        dims[i] = input_dim(inputs, shape->dim[i]);
    return (Type){dtype, (int)shape->n_dim, dims};
}

static void add_input(void *argument)
{
    Input *input = argument;
    Importer *importer = input->inputs->importer;
    Type type = input->retyped ? (Type){F32, 0, NULL} : declared_type(input->inputs, input->proto);
    input->value = load_input(importer->graph, importer->options, input->proto->name, type);
}

static bool is_retyped(const LoadOptions *options, const char *name)
{
    for (int i = 0; i < options->input_type_count; i++)
        if (strcmp(options->input_types[i].input, name) == 0)
            return true;
    return false;
}

/* Constraints in the metadata. */

typedef struct Restored {
    Importer *importer;
    bool applies;
} Restored;

/* A constraint on a symbol that is no input's cannot be restored: the import names such symbols anew. */
static Dim restore_symbol(void *user, Dim symbol)
{
    Restored *restored = user;
    const LoadOptions *options = restored->importer->options;
    const char *name = dim_symbol_name(symbol);
    for (int i = 0; i < options->size_count; i++)
        if (strcmp(options->sizes[i].symbol, name) == 0)
            return dim_like(symbol, options->sizes[i].size);
    restored->applies &= facts_find_symbol(restored->importer->graph->facts, name) != NULL;
    return NULL;
}

static const char *constraint_entry(Importer *importer, const Map *metadata, int index, const char *part)
{
    const char *key = arena_format(importer->arena, CONSTRAINT_KEY "%d%s", index, part);
    return intern(importer->graph->context, map_get_string(metadata, key));
}

static FactKind constraint_kind(const char *name)
{
    for (FactKind kind = FACT_DECLARED; name && kind < FACT_GIVEN; kind++)
        if (strcmp(name, fact_kind_name(kind)) == 0)
            return kind;
    return FACT_DECLARED;
}

static void restore_constraints(Importer *importer, const ModelProto *model)
{
    Graph *graph = importer->graph;
    Map metadata = {0};
    for (size_t i = 0; i < model->n_metadata_props; i++)
        map_put_string(importer->arena, &metadata, model->metadata_props[i]->key,
                       model->metadata_props[i]->value);
    for (int i = 0; constraint_entry(importer, &metadata, i, ""); i++) {
        Snippet snippet = {.label = "metadata_props", .text = constraint_entry(importer, &metadata, i, "")};
        Restored restored = {importer, true};
        Pred pred = pred_substitute(text_parse_pred(graph->context, snippet), restore_symbol, &restored);
        const char *reason = constraint_entry(importer, &metadata, i, ".reason");
        importer->env->site.op = constraint_entry(importer, &metadata, i, ".op");
        importer->env->site.value = constraint_entry(importer, &metadata, i, ".value");
        if (restored.applies)
            facts_add(graph->facts, pred, constraint_kind(constraint_entry(importer, &metadata, i, ".kind")),
                      reason);
    }
}

/* An input that has an initializer is a weight, unless the caller gives it a type. */
static Map weight_names(Arena *arena, const GraphProto *proto)
{
    Map names = {0};
    for (size_t i = 0; i < proto->n_initializer; i++)
        map_put_string(arena, &names, proto->initializer[i]->name, proto);
    for (size_t i = 0; i < proto->n_sparse_initializer; i++)
        if (proto->sparse_initializer[i]->values)
            map_put_string(arena, &names, proto->sparse_initializer[i]->values->name, proto);
    return names;
}

void onnx_import_inputs(Scope *scope, const ModelProto *model)
{
    Importer *importer = scope->importer;
    Graph *graph = importer->graph;
    const GraphProto *proto = model->graph;
    Site whole_file = importer->env->site;
    Inputs inputs = {.importer = importer};
    Map weights = weight_names(importer->arena, proto);
    VEC(Input) list = {0};
    for (size_t i = 0; i < proto->n_input; i++) {
        Input input = {&inputs, proto->input[i], is_retyped(importer->options, proto->input[i]->name), NULL};
        if (!input.retyped && map_get_string(&weights, input.proto->name))
            continue;
        const Onnx__Shape *shape = input.retyped ? NULL : declared_shape(input.proto);
        for (size_t k = 0; shape && k < shape->n_dim; k++)
            note_dim(&inputs, shape->dim[k]->dim_param);
        PUSH(importer->arena, &list, input);
    }
    for (Input *input = list.items; input && input < list.items + list.count; input++) {
        importer->env->site.op = "input";
        importer->env->site.value = intern(graph->context, input->proto->name);
        const char *lacking = onnx_attempt(importer, add_input, input);
        if (lacking)
            graph_note_unsupported(graph, lacking);
        scope_define(scope, input->proto->name,
                     lacking ? (Item){.kind = ITEM_UNKNOWN} : tensor_item(input->value));
    }
    importer->env->site = whole_file;
    load_end_inputs(graph, importer->options);
    restore_constraints(importer, model);
}
