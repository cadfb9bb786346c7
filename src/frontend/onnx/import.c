/* Walks an ONNX model and hands each node to its mapping. Functions are inlined. A node that dimc cannot map
 * is noted and its outputs are marked unknown, so that one run finds everything that is lacking. The shapes
 * that a model declares for anything but its inputs are never read. */
#include "frontend/onnx/importer.h"
#include "frontend/onnx/onnx.h"

#include <string.h>

#define GROUP(ops) extern const OnnxOp ops[];
#include "frontend/onnx/groups.def"
#undef GROUP

static const OnnxOp *const groups[] = {
#define GROUP(ops) ops,
#include "frontend/onnx/groups.def"
#undef GROUP
};

static const Item unknown_item = {.kind = ITEM_UNKNOWN};

static bool is_default_domain(const char *domain)
{
    return !*domain || strcmp(domain, "ai.onnx") == 0;
}

static const char *full_name(Arena *arena, const char *domain, const char *name, const char *overload)
{
    if (is_default_domain(domain) && !*overload)
        return name;
    return arena_format(arena, "%s.%s%s%s", domain, name, *overload ? ":" : "", overload);
}

const char *onnx_attempt(Importer *importer, void (*body)(void *argument), void *argument)
{
    Env *env = importer->env;
    if (protect(env, body, argument))
        return NULL;
    if (env->error.status != STATUS_UNSUPPORTED)
        fail_raise(env);
    return intern(importer->graph->context, env->error.message);
}

void onnx_count_expansion(Importer *importer, int64_t nodes)
{
    importer->expanded_nodes += nodes;
    if (importer->expanded_nodes > MAX_EXPANDED_NODES)
        fail(importer->env, "loops, sequences and functions expand past the limit of %d nodes",
             MAX_EXPANDED_NODES);
}

/* Names. */

void scope_define(Scope *scope, const char *name, Item item)
{
    if (!*name)
        return;
    if (map_get_string(&scope->items, name))
        fail(scope->importer->env, "the value '%s' is defined twice", name);
    map_put_string(scope->arena, &scope->items, name, COPY_ARRAY(scope->arena, Item, &item, 1));
}

static const char *source_name(const Scope *scope, const char *name)
{
    if (*scope->prefix)
        name = arena_format(scope->arena, "%s%s", scope->prefix, name);
    return intern(scope->importer->graph->context, name);
}

/* A value that the model computes or stores, as opposed to a parameter of a body. */
static void define_source_value(Scope *scope, const char *name, Item item)
{
    scope_define(scope, name, item);
    if (*name && (item.kind == ITEM_TENSOR || item.kind == ITEM_UNKNOWN))
        graph_name_value(scope->importer->graph, source_name(scope, name), item.tensor);
}

static Item look_up(const Scope *scope, const char *name)
{
    Importer *importer = scope->importer;
    if (!*name)
        return tensor_item(NULL);
    for (; scope; scope = scope->outer) {
        const Item *item = map_get_string(&scope->items, name);
        if (item && item->lacking)
            graph_note_unsupported(importer->graph, item->lacking);
        if (item)
            return item->lacking ? unknown_item : *item;
    }
    fail(importer->env, "the value '%s' is used, but nothing defines it before", name);
}

static void set_site(const Scope *scope, const char *node, const char *op, const char *value)
{
    Context *context = scope->importer->graph->context;
    Site *site = &context->env->site;
    *site = (Site){.source = site->source,
                   .node = *node ? intern(context, node) : NULL,
                   .op = intern(context, op),
                   .value = *value ? source_name(scope, value) : NULL};
}

/* Weights. */

typedef struct Weight {
    Importer *importer;
    const TensorProto *dense;
    const SparseTensorProto *sparse;
    Value value;
} Weight;

static void load_weight(void *argument)
{
    Weight *weight = argument;
    weight->value = weight->dense ? onnx_weight(weight->importer, weight->dense)
                                  : onnx_sparse_weight(weight->importer, weight->sparse);
}

static void import_weight(Scope *scope, const char *name, Weight weight)
{
    if (map_get_string(&scope->items, name))
        return; /* it is only the default of an input */
    set_site(scope, "", "Constant", name);
    const char *lacking = onnx_attempt(scope->importer, load_weight, &weight);
    define_source_value(
        scope, name, lacking ? (Item){.kind = ITEM_UNKNOWN, .lacking = lacking} : tensor_item(weight.value));
}

static void import_weights(Scope *scope, const GraphProto *graph)
{
    for (size_t i = 0; i < graph->n_initializer; i++)
        import_weight(scope, graph->initializer[i]->name,
                      (Weight){scope->importer, .dense = graph->initializer[i]});
    for (size_t i = 0; i < graph->n_sparse_initializer; i++) {
        const SparseTensorProto *sparse = graph->sparse_initializer[i];
        import_weight(scope, sparse->values ? sparse->values->name : "",
                      (Weight){scope->importer, .sparse = sparse});
    }
}

/* Bodies and functions. */

static void import_nodes(Scope *scope, NodeProto *const *nodes, size_t count);

/* A use of a body counts by its bytes too, so that a few huge nodes or names cannot be repeated without end.
 */
static Scope inner_scope(const OnnxNode *node, Arena *arena, const ProtobufCMessage *body, size_t node_count)
{
    enum { BYTES_A_NODE = 256 };
    node_count += protobuf_c_message_get_packed_size(body) / BYTES_A_NODE;
    Scope scope = *node->scope;
    scope.arena = arena;
    scope.outer = node->scope;
    scope.items = (Map){0};
    if (++scope.depth > MAX_RULE_DEPTH)
        fail(node->env, "bodies and functions nest deeper than the limit of %d", MAX_RULE_DEPTH);
    onnx_count_expansion(scope.importer, (int64_t)node_count + 1);
    return scope;
}

static const char *first_output(const NodeProto *node)
{
    for (size_t i = 0; i < node->n_output; i++)
        if (*node->output[i])
            return node->output[i];
    return "";
}

/* "OUTPUT/" and `step` after the outer prefix. Only the end of a very long one is kept. */
static void extend_prefix(Scope *scope, const OnnxNode *node, const char *step)
{
    enum { LONGEST_PREFIX = 240 };
    const char *prefix =
        arena_format(scope->arena, "%s%s/%s", scope->prefix, first_output(node->proto), step);
    size_t length = strlen(prefix);
    scope->prefix = prefix + (length > LONGEST_PREFIX ? length - LONGEST_PREFIX : 0);
}

void onnx_run_body(const OnnxNode *node, const GraphProto *body, int64_t step, const Item *inputs,
                   Item *outputs)
{
    Site site = node->env->site;
    Scratch scratch;
    Scope scope = inner_scope(node, scratch_begin(node->env, &scratch), &body->base,
                              body->n_node + body->n_initializer);
    if (step >= 0)
        extend_prefix(&scope, node, arena_format(scope.arena, "%lld/", (long long)step));
    for (size_t i = 0; i < body->n_input; i++)
        scope_define(&scope, body->input[i]->name, inputs[i]);
    import_weights(&scope, body);
    import_nodes(&scope, body->node, body->n_node);
    node->env->site = site;
    for (size_t i = 0; i < body->n_output; i++)
        outputs[i] = look_up(&scope, body->output[i]->name);
    scratch_end(&scratch);
}

static void inline_function(OnnxNode *call, const FunctionProto *function)
{
    if ((size_t)call->input_count > function->n_input || (size_t)call->output_count > function->n_output)
        fail(call->env, "the function has only %zu inputs and %zu outputs", function->n_input,
             function->n_output);
    Site site = call->env->site;
    Scope scope = inner_scope(call, call->arena, &function->base, function->n_node);
    scope.outer = NULL;
    extend_prefix(&scope, call, "");
    scope.call = call;
    scope.function = function;
    if (function->n_opset_import) {
        scope.opsets = function->opset_import;
        scope.opset_count = function->n_opset_import;
    }
    for (size_t i = 0; i < function->n_input; i++)
        scope_define(&scope, function->input[i], onnx_item(call, (int)i));
    import_nodes(&scope, function->node, function->n_node);
    call->env->site = site;
    for (int i = 0; i < call->output_count; i++)
        call->outputs[i] = look_up(&scope, function->output[i]);
}

/* Nodes. */

static int opset_of(const OnnxNode *node)
{
    const Scope *scope = node->scope;
    const char *domain = node->proto->domain;
    for (size_t i = 0; i < scope->opset_count; i++) {
        const OpsetProto *opset = scope->opsets[i];
        if (is_default_domain(domain) ? !is_default_domain(opset->domain)
                                      : strcmp(opset->domain, domain) != 0)
            continue;
        if (opset->version < 1 || opset->version > NEWEST_OPSET)
            fail_as(node->env, STATUS_UNSUPPORTED, "opset %lld", (long long)opset->version);
        return (int)opset->version;
    }
    fail(node->env, "the model imports no opset for the domain '%s'", *domain ? domain : "ai.onnx");
}

static void apply_mapping(void *argument)
{
    OnnxNode *node = argument;
    node->opset = opset_of(node);
    if (node->opset < 7 && onnx_has(node, "broadcast") && onnx_has(node, "axis"))
        onnx_unsupported(node, "with the broadcasting of opsets before 7");
    if (node->op->map)
        onnx_set_output(node, 0, node->op->map(node));
    else
        node->op->map_many(node);
}

/* Notes the ops without a mapping in bodies that are never built. */
static void note_lacking_in_bodies(Importer *importer, const NodeProto *node)
{
    for (size_t i = 0; i < node->n_attribute; i++) {
        const GraphProto *body = node->attribute[i]->g;
        for (size_t k = 0; body && k < body->n_node; k++) {
            const NodeProto *inner = body->node[k];
            const char *name = full_name(importer->arena, inner->domain, inner->op_type, inner->overload);
            if (!map_get_string(&importer->ops, name) && !map_get_string(&importer->functions, name))
                graph_note_unsupported(importer->graph, name);
            onnx_count_expansion(importer, 1);
            note_lacking_in_bodies(importer, inner);
        }
    }
}

static bool has_unknown_input(const OnnxNode *node)
{
    for (int i = 0; i < node->input_count; i++)
        if (node->inputs[i].kind == ITEM_UNKNOWN)
            return true;
    return false;
}

/* Returns false if the outputs stay unknown. */
static bool map_node(OnnxNode *node, const char *name)
{
    Importer *importer = node->scope->importer;
    node->op = map_get_string(&importer->ops, name);
    const FunctionProto *function = node->op ? NULL : map_get_string(&importer->functions, name);
    if (function) {
        inline_function(node, function);
        return true;
    }
    if (node->op && has_unknown_input(node))
        return false;
    int noted = node->graph->unsupported.count;
    const char *lacking = node->op ? onnx_attempt(importer, apply_mapping, node) : name;
    /* A body that met something unsupported has named the cause already. */
    if (lacking && node->graph->unsupported.count == noted)
        graph_note_unsupported(node->graph, lacking);
    return !lacking;
}

static void import_node(Scope *scope, Arena *arena, const NodeProto *proto)
{
    Importer *importer = scope->importer;
    OnnxNode node = {.graph = importer->graph,
                     .env = importer->env,
                     .arena = arena,
                     .input_count = (int)proto->n_input,
                     .output_count = (int)proto->n_output,
                     .scope = scope,
                     .proto = proto,
                     .inputs = NEW_ARRAY(arena, Item, proto->n_input),
                     .outputs = NEW_ARRAY(arena, Item, proto->n_output)};
    const char *name = full_name(arena, proto->domain, proto->op_type, proto->overload);
    set_site(scope, proto->name, name, first_output(proto));
    Value *operands = NEW_ARRAY(arena, Value, node.input_count);
    for (int i = 0; i < node.input_count; i++) {
        node.inputs[i] = look_up(scope, proto->input[i]);
        operands[i] = node.inputs[i].tensor;
    }
    bool known = map_node(&node, name);
    if (!known)
        note_lacking_in_bodies(importer, proto);
    int first = node.graph->source_values.count;
    for (int i = 0; i < node.output_count; i++)
        define_source_value(scope, proto->output[i], known ? node.outputs[i] : unknown_item);
    graph_note_operands(node.graph, first, (Values){operands, node.input_count});
}

static void import_nodes(Scope *scope, NodeProto *const *nodes, size_t count)
{
    const NodeProto **sorted = onnx_sorted_nodes(scope->arena, nodes, count);
    Scratch scratch;
    Arena *arena = scratch_begin(scope->importer->env, &scratch);
    for (size_t i = 0; i < count; i++) {
        import_node(scope, arena, sorted[i]);
        arena_clear(arena);
    }
    scratch_end(&scratch);
}

/* The model. */

static void import_outputs(const Scope *scope, const GraphProto *proto)
{
    Graph *graph = scope->importer->graph;
    Map seen = {0};
    for (size_t i = 0; i < proto->n_output; i++) {
        const char *name = proto->output[i]->name;
        if (map_get_string(&seen, name))
            continue;
        map_put_string(scope->arena, &seen, name, name);
        Item item = look_up(scope, name);
        if (item.kind == ITEM_SEQUENCE || item.kind == ITEM_ABSENT)
            graph_note_unsupported(graph, "an output that is no tensor");
        graph_add_output(graph, name, item.tensor);
    }
}

static void list_ops(Importer *importer, const ModelProto *model)
{
    Arena *arena = importer->arena;
    for (int i = 0; i < COUNT(groups); i++)
        for (const OnnxOp *op = groups[i]; op->name; op++)
            map_put_string(arena, &importer->ops, op->name, op);
    for (size_t i = 0; i < model->n_functions; i++) {
        const FunctionProto *function = model->functions[i];
        const char *name = full_name(arena, function->domain, function->name, function->overload);
        map_put_string(arena, &importer->functions, name, function);
    }
}

const char *onnx_op_name(int index)
{
    for (int i = 0; i < COUNT(groups); i++)
        for (const OnnxOp *op = groups[i]; op->name; op++)
            if (index-- == 0)
                return op->name;
    return NULL;
}

static void release_data_files(void *argument)
{
    Importer *importer = argument;
    for (int i = 0; i < importer->blobs.count; i++)
        blob_release(importer->blobs.items[i]);
}

Graph *onnx_load(Context *context, const ModelFile *file, const LoadOptions *options)
{
    Env *env = context->env;
    Site outer = env->site, whole_file = {.source = context_add_source(context, file->name, NULL, 0)};
    env->site = whole_file;
    if (options->entry && strcmp(options->entry, "main") != 0)
        fail_as(env, STATUS_USAGE, "an ONNX model has one entry, 'main', and none called '%s'",
                options->entry);
    Graph *graph = graph_begin(context, "main", NULL);
    Scratch scratch;
    Importer importer = {graph, env, scratch_begin(env, &scratch), file, .options = options};
    Cleanup data_files;
    defer(env, &data_files, release_data_files, &importer);

    const ModelProto *model = onnx_decode(importer.arena, file->content);
    list_ops(&importer, model);
    Scope scope = {&importer, importer.arena, .prefix = "", .opsets = model->opset_import,
                   .opset_count = model->n_opset_import};
    onnx_import_inputs(&scope, model);
    import_weights(&scope, model->graph);
    import_nodes(&scope, model->graph->node, model->graph->n_node);
    env->site = whole_file;
    import_outputs(&scope, model->graph);
    if (!options->shapes_only)
        graph_require_supported(graph);

    defer_run(env, &data_files);
    scratch_end(&scratch);
    env->site = outer;
    return graph;
}
