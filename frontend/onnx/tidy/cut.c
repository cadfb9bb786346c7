#include "frontend/onnx/tidy/cut.h"

#include "base/nearest.h"
#include "frontend/common/cut.h"
#include "frontend/common/respell.h"
#include "frontend/onnx/edit/analysis.h"
#include "frontend/onnx/edit/store.h"
#include "frontend/onnx/tidy/crossing.h"

#include <string.h>

static void offer_names(Nearest *nearest, DocValues values)
{
    for (int i = 0; i < values.count; i++)
        if (values.items[i])
            nearest_offer(nearest, values.items[i]->name);
}

static bool lies_in_body(const DocGraph *graph, const char *name)
{
    for (int i = 0; i < graph->nodes.count; i++)
        for (int k = 0; k < graph->nodes.items[i]->bodies.count; k++) {
            const DocGraph *body = graph->nodes.items[i]->bodies.items[k];
            if (map_get_string(&body->values, name) || lies_in_body(body, name))
                return true;
        }
    return false;
}

/* The value of that name, or else the results of the node of that name. */
static DocValues find_values(Document *document, const char *name)
{
    const DocGraph *graph = document->graph;
    DocValues found = {0};
    if (map_get_string(&graph->values, name)) {
        PUSH(document->arena, &found, map_get_string(&graph->values, name));
        return found;
    }
    Nearest nearest = {.wanted = name};
    offer_names(&nearest, graph->inputs);
    for (int i = 0; i < graph->nodes.count; i++) {
        const DocNode *node = graph->nodes.items[i];
        if (strcmp(node->proto->name, name) == 0)
            return node->outputs;
    }
    if (lies_in_body(graph, name))
        fail(document->arena->env, "'%s' lies inside a branch or a loop, where a model cannot be cut", name);
    for (int i = 0; i < graph->nodes.count; i++) {
        offer_names(&nearest, graph->nodes.items[i]->outputs);
        if (*graph->nodes.items[i]->proto->name)
            nearest_offer(&nearest, graph->nodes.items[i]->proto->name);
    }
    fail_unknown(document->arena->env, STATUS_INVALID, "value or node", &nearest);
}

static DocValues find_all(Document *document, NameList names)
{
    DocValues values = {0};
    Map seen = {0};
    for (int i = 0; i < names.count; i++) {
        DocValues found = find_values(document, names.items[i]);
        for (int k = 0; k < found.count; k++) {
            if (!found.items[k] || map_get(&seen, found.items[k]))
                continue;
            map_put(document->arena, &seen, found.items[k], found.items[k]);
            PUSH(document->arena, &values, found.items[k]);
        }
    }
    return values;
}

static bool is_input_of(const DocGraph *graph, const char *name)
{
    const DocValue *value = map_get_string(&graph->values, name);
    return value && value->is_input;
}

typedef struct Typing {
    Document *document;
    Context *context;
    const ModelFile *file;
    LoadOptions options;
    Graph *graph;
} Typing;

static void analyse(void *argument)
{
    Typing *typing = argument;
    typing->graph = graph_keep(
        document_analyse(typing->document, typing->context, typing->file, typing->options, false).graph);
}

/* Types the model as far as the outputs and the values `from` need it, with its sizes left symbolic. The
 * result is as from `graph_begin`. It is NULL if the model is faulty, but each of those values is given a
 * type. */
static Graph *find_types(Document *document, Context *context, const ModelFile *file,
                         const LoadOptions *options, DocValues from)
{
    Arena *arena = document->arena;
    DocGraph *graph = document->graph;
    InputType *types = NEW_ARRAY(arena, InputType, options->input_type_count);
    Typing typing = {document, context, file, {.input_types = types, .map_files = options->map_files}, NULL};
    for (int i = 0; i < options->input_type_count; i++)
        if (is_input_of(graph, options->input_types[i].input))
            types[typing.options.input_type_count++] = options->input_types[i];
    bool are_given = true;
    for (int i = 0; i < from.count; i++) {
        are_given &= load_input_type(options, from.items[i]->name) != NULL;
        PUSH(arena, &graph->outputs, from.items[i]);
    }
    document_store(document);
    graph->outputs.count -= from.count;
    if (protect(arena->env, analyse, &typing))
        graph_hold(typing.graph);
    else if (!are_given || arena->env->error.status == STATUS_NO_MEMORY)
        fail_raise(arena->env);
    return typing.graph;
}

static void fix_sizes(Arena *arena, DocValue *input, const LoadOptions *options)
{
    Dim *dims = COPY_ARRAY(arena, Dim, input->type.dims, input->type.rank);
    for (int axis = 0; axis < input->type.rank; axis++)
        dims[axis] = dim_substitute(dims[axis], load_fixed_size, (void *)options);
    input->type.dims = dims;
}

/* A new input stands for the value. The producer stays if another of its results is needed. */
static DocValue *as_input(Document *document, DocValue *value, const LoadOptions *options)
{
    Arena *arena = document->arena;
    if (value->is_input)
        return value;
    if (!value->has_type && !(value->declared && value->declared->type) &&
        !load_input_type(options, value->name))
        fail(arena->env,
             "the type of '%s' is unknown, since an unsupported op lies before it; give it with --input",
             value->name);
    DocValue *input = COPY_ARRAY(arena, DocValue, value, 1);
    input->producer = NULL;
    input->initializer = NULL;
    input->elements = NULL;
    input->is_constant = false;
    input->is_input = input->is_retyped = true;
    value->replacement = input;
    value->name = onnx_unique_name(document->arena, &document->names, value->name);
    return input;
}

static bool has_symbol(const DocGraph *graph, Arena *arena, const char *symbol)
{
    for (size_t i = 0; i < graph->proto->n_input; i++) {
        const Onnx__Shape *shape = onnx_declared_shape(graph->proto->input[i]);
        for (size_t axis = 0; shape && axis < shape->n_dim; axis++) {
            const char *text = shape->dim[axis]->dim_param;
            if (text && (strcmp(text, symbol) == 0 || strcmp(respell_symbol(arena, text), symbol) == 0))
                return true;
        }
    }
    return false;
}

static bool is_gone(const Map *gone, const char *name)
{
    return map_get_string(gone, name) != NULL;
}

/* Drops the options for inputs and symbols that the cut has lost. `had` flags each `--dim` whose symbol the
 * whole model has. Any other stays, and is then refused as unknown. */
static void drop_options(Document *document, LoadOptions *options, const Map *gone, const bool *had)
{
    Arena *arena = document->arena;
    LoadOptions all = *options;
    InputType *types = NEW_ARRAY(arena, InputType, all.input_type_count);
    NamedSize *sizes = NEW_ARRAY(arena, NamedSize, all.size_count);
    options->input_types = types;
    options->sizes = sizes;
    options->values = NEW_ARRAY(arena, InputValue, all.value_count);
    options->input_type_count = options->size_count = options->value_count = 0;
    for (int i = 0; i < all.input_type_count; i++)
        if (!is_gone(gone, all.input_types[i].input))
            types[options->input_type_count++] = all.input_types[i];
    for (int i = 0; i < all.value_count; i++)
        if (!is_gone(gone, all.values[i].input))
            options->values[options->value_count++] = all.values[i];
    for (int i = 0; i < all.size_count; i++)
        if (!had[i] || has_symbol(document->graph, arena, all.sizes[i].symbol))
            sizes[options->size_count++] = all.sizes[i];
    options->from = options->to = (NameList){NULL, 0};
}

static bool may_stay(const DocValue *input, const LoadOptions *options)
{
    return input->initializer || load_has_value(options, input->name);
}

/* Returns the names of the old inputs that are dropped. */
static Map choose_inputs(Document *document, DocValues from, const Graph *analysed,
                         const LoadOptions *options)
{
    Arena *arena = document->arena;
    DocGraph *graph = document->graph;
    DocValues old = graph->inputs, staying = {0};
    Map chosen = {0}, gone = {0};
    VEC(const char *) missing = {0};
    graph->inputs = (DocValues){0};
    for (int i = 0; i < from.count; i++) {
        PUSH(arena, &graph->inputs, as_input(document, from.items[i], options));
        map_put(arena, &chosen, from.items[i], from.items[i]);
    }
    for (int i = 0; i < old.count; i++) {
        old.items[i]->uses = 0;
        if (may_stay(old.items[i], options))
            PUSH(arena, &staying, old.items[i]);
    }
    if (analysed)
        reroute_sizes(document, analysed, staying);
    for (int i = 0; i < graph->inputs.count; i++)
        fix_sizes(arena, graph->inputs.items[i], options);
    document_sweep(document);
    for (int i = 0; i < old.count; i++) {
        DocValue *input = old.items[i];
        if (map_get(&chosen, input) || !input->is_input)
            continue;
        if (!input->uses) {
            input->is_input = false;
            map_put_string(arena, &gone, input->name, input);
        } else if (!from.count || may_stay(input, options)) {
            PUSH(arena, &graph->inputs, input);
        } else {
            PUSH(arena, &missing, input->name);
        }
    }
    if (missing.count)
        cut_refuse_missing(arena, (NameList){missing.items, missing.count});
    return gone;
}

/* A file that dimc has written lists its constraints with their origins. Those of ops outside the cut go, and
 * the others are numbered anew. */
static void drop_constraints(Document *document)
{
    Arena *arena = document->arena;
    ModelProto *model = document->model;
    Map entries = {0}, stored = {0};
    Entries kept = {0};
    for (size_t i = 0; i < model->graph->n_node; i++)
        for (size_t k = 0; k < model->graph->node[i]->n_output; k++)
            map_put_string(arena, &stored, model->graph->node[i]->output[k], model);
    for (size_t i = 0; i < model->n_metadata_props; i++) {
        map_put_string(arena, &entries, model->metadata_props[i]->key, model->metadata_props[i]->value);
        if (strncmp(model->metadata_props[i]->key, CONSTRAINT_KEY, strlen(CONSTRAINT_KEY)) != 0)
            PUSH(arena, &kept, model->metadata_props[i]);
    }
    for (int old = 0, number = 0; map_get_string(&entries, arena_format(arena, CONSTRAINT_KEY "%d", old));
         old++) {
        const char *origin = map_get_string(&entries, arena_format(arena, CONSTRAINT_KEY "%d.value", old));
        if (origin && map_get_string(&document->graph->values, origin) && !map_get_string(&stored, origin))
            continue;
        for (const char *const *part = CHOICES("", ".kind", ".reason", ".op", ".value"); *part; part++)
            add_key_value(arena, &kept, arena_format(arena, CONSTRAINT_KEY "%d%s", number, *part),
                          map_get_string(&entries, arena_format(arena, CONSTRAINT_KEY "%d%s", old, *part)));
        number++;
    }
    model->metadata_props = kept.items;
    model->n_metadata_props = (size_t)kept.count;
}

void onnx_cut(Arena *arena, ModelProto *model, Context *context, const ModelFile *file, LoadOptions *options)
{
    Document *document = document_read(arena, model);
    DocGraph *graph = document->graph;
    DocValues from = find_all(document, options->from), to = find_all(document, options->to);
    bool *had = NEW_ARRAY(arena, bool, options->size_count);
    for (int i = 0; i < options->size_count; i++)
        had[i] = has_symbol(graph, arena, options->sizes[i].symbol);
    if (to.count) {
        for (int i = 0; i < graph->outputs.count; i++)
            graph->outputs.items[i]->is_output = false;
        for (int i = 0; i < to.count; i++)
            to.items[i]->is_output = true;
        graph->outputs = to;
    }
    Graph *analysed = from.count ? find_types(document, context, file, options, from) : NULL;
    Map gone = choose_inputs(document, from, analysed, options);
    if (analysed)
        graph_free(analysed);
    document_store(document);
    drop_constraints(document);
    drop_options(document, options, &gone, had);
}
