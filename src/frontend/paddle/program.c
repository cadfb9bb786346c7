/* Walks the ops of a PIR program. An op is {"#": "1.name", "I": operands, "O": results, "A": attributes},
 * and values go by number. Of a stored result type only the element type counts: all sizes are inferred. */
#include "base/file.h"
#include "frontend/paddle/mapping.h"
#include "frontend/paddle/paddle.h"
#include "frontend/paddle/weights.h"

#include <string.h>

enum { NEWEST_VERSION = 4, NAME_IN_PARAMETER = 3 };

static const PaddleMapping *const TABLES[] = {PADDLE_MATH_OPS, PADDLE_TENSOR_OPS, PADDLE_INDEX_OPS,
                                              PADDLE_LAYER_OPS, PADDLE_IMAGE_OPS};

typedef struct Importer {
    Graph *graph;
    Env *env;
    Arena *arena;
    const ModelFile *file;
    const LoadOptions *options;
    const json_t *ops, *op;                  /* all, and the current one */
    Map mappings, slots, parameters_by_name; /* by name; a value's name is its number */
    VEC(Parameter *) parameters;
    Blob *weights;
    const char *why_no_weights;
    int input_count;
} Importer;

static const PaddleMapping *mapping_at(int index)
{
    for (int i = 0; i < COUNT(TABLES); i++)
        for (const PaddleMapping *mapping = TABLES[i]; mapping->name; mapping++)
            if (index-- == 0)
                return mapping;
    return NULL;
}

const char *paddle_op_name(int index)
{
    const PaddleMapping *mapping = mapping_at(index);
    return mapping ? mapping->name : NULL;
}

static const char *op_kind(const Importer *importer)
{
    const char *kind = json_string_value(json_object_get(importer->op, "#"));
    if (!kind)
        fail(importer->env, "an op of the Paddle program has no name");
    return kind;
}

/* Dialect 0 is "builtin" and 1 is "pd_op". Both have a `split` and a `slice`, so only 1 is dropped. */
static const char *op_name(const Importer *importer)
{
    const char *kind = op_kind(importer);
    if (strncmp(kind, "0.", 2) == 0)
        return arena_format(importer->arena, "builtin.%s", kind + 2);
    return strcmp(kind, "p") == 0 ? "parameter" : strncmp(kind, "1.", 2) == 0 ? kind + 2 : kind;
}

static const json_t *result_at(const Importer *importer, size_t index)
{
    const json_t *results = json_object_get(importer->op, "O");
    return json_is_object(results) && index == 0 ? results : json_array_get(results, index);
}

static const char *value_name(const Importer *importer, const json_t *value)
{
    const json_t *number = json_object_get(value, "%");
    if (!json_is_integer(number))
        fail(importer->env, "a value has no number");
    return arena_format(importer->arena, "%lld", (long long)json_integer_value(number));
}

static void enter_op(Importer *importer, size_t index)
{
    Site *site = &importer->env->site;
    *site = (Site){.source = site->source};
    importer->op = json_array_get(importer->ops, index);
    site->op = intern(importer->graph->context, op_name(importer));
    if (result_at(importer, 0))
        site->value = intern(importer->graph->context, value_name(importer, result_at(importer, 0)));
}

static bool is_op(const Importer *importer, const char *name)
{
    return strcmp(importer->env->site.op, name) == 0;
}

static void define(Importer *importer, const json_t *result, Slot slot)
{
    const char *name = value_name(importer, result);
    if (strcmp(name, "0") == 0)
        return;
    if (map_get_string(&importer->slots, name))
        fail(importer->env, "the value %s is defined twice", name);
    map_put_string(importer->arena, &importer->slots, name, COPY_ARRAY(importer->arena, Slot, &slot, 1));
    if (slot.tensor || (!slot.is_list && importer->graph->unsupported.count))
        graph_name_value(importer->graph, name, slot.tensor);
}

/* False if an operand lies behind an unsupported op. */
static bool gather_operands(const Importer *importer, PaddleOp *op)
{
    const json_t *operands = json_object_get(importer->op, "I");
    bool complete = true;
    op->operand_count = (int)json_array_size(operands);
    op->operands = NEW_ARRAY(importer->arena, Slot *, op->operand_count);
    for (int i = 0; i < op->operand_count; i++) {
        const char *name = value_name(importer, json_array_get(operands, i));
        if (strcmp(name, "0") == 0)
            continue;
        const Slot *slot = op->operands[i] = map_get_string(&importer->slots, name);
        if (!slot)
            fail(importer->env, "the value %s is used before it is defined", name);
        complete &= slot->tensor || slot->is_list;
    }
    if (!complete && importer->graph->unsupported.count == 0)
        graph_note_unsupported(importer->graph, "a use of a result that Paddle keeps only for training");
    return complete;
}

static PaddleOp current_op(const Importer *importer)
{
    PaddleOp op = {.graph = importer->graph, .arena = importer->arena, .json = importer->op};
    while (result_at(importer, (size_t)op.result_count))
        op.result_count++;
    op.results = NEW_ARRAY(importer->arena, Slot, op.result_count);
    return op;
}

static Tensor stored_tensor(const Importer *importer)
{
    Tensor type;
    if (!paddle_stored_type(importer->env, result_at(importer, 0), &type))
        fail_as(importer->env, STATUS_UNSUPPORTED, "%s that is no dense tensor", importer->env->site.op);
    return type;
}

/* "batch", "height", "width" or "dim1", after the input's name if there are several inputs. */
static Dim axis_symbol(const Importer *importer, const char *input, const Tensor *type, int axis)
{
    Arena *arena = importer->arena;
    int height = type->rank != 4 ? -2 : type->shape[1] >= 0 ? 2 : type->shape[3] >= 0 ? 1 : -2;
    const char *role = axis == 0            ? "batch"
                       : axis == height     ? "height"
                       : axis == height + 1 ? "width"
                                            : arena_format(arena, "dim%d", axis);
    const char *name = importer->input_count > 1 ? arena_format(arena, "%s_%s", input, role) : role;
    return dim_symbol(importer->graph->pool, respell_symbol(arena, name));
}

static void import_input(void *argument)
{
    Importer *importer = argument;
    PaddleOp op = current_op(importer);
    const char *name = paddle_string(&op, "name", NULL);
    Tensor type = stored_tensor(importer);
    Dim dims[MAX_RANK];
    for (int i = 0; i < type.rank; i++)
        dims[i] =
            type.shape[i] < 0 ? axis_symbol(importer, name, &type, i) : dim_const(op.graph, type.shape[i]);
    Value input = load_input(op.graph, importer->options, name, (Type){type.dtype, type.rank, dims});
    define(importer, result_at(importer, 0), (Slot){.tensor = input});
}

static const char *parameter_name(const Importer *importer)
{
    const char *name =
        json_string_value(json_array_get(json_object_get(importer->op, "A"), NAME_IN_PARAMETER));
    if (!name)
        fail(importer->env, "a parameter has no name");
    return name;
}

static void declare_parameter(void *argument)
{
    Importer *importer = argument;
    Parameter declared = {parameter_name(importer), stored_tensor(importer)};
    if (map_get_string(&importer->parameters_by_name, declared.name))
        return;
    tensor_checked_bytes(importer->env, &declared.tensor);
    Parameter *parameter = COPY_ARRAY(importer->arena, Parameter, &declared, 1);
    map_put_string(importer->arena, &importer->parameters_by_name, parameter->name, parameter);
    PUSH(importer->arena, &importer->parameters, parameter);
}

static void import_parameter(const Importer *importer, PaddleOp *op)
{
    Graph *graph = importer->graph;
    const Parameter *parameter = map_get_string(&importer->parameters_by_name, parameter_name(importer));
    if (!parameter)
        return;
    const Tensor *tensor = &parameter->tensor;
    Type type = type_with(tensor->dtype, dims_from_ints(graph, (Ints){tensor->shape, tensor->rank}));
    Value weight = importer->weights ? ConstantIn(graph, tensor, importer->weights)
                                     : ConstantMissing(graph, type, importer->why_no_weights);
    weight->name = intern(graph->context, parameter->name);
    paddle_set_result(op, 0, weight);
}

/* Runs a step. If that is unsupported, it is noted, so that one message can list all. */
static bool attempt(Importer *importer, void (*step)(void *argument), void *argument)
{
    if (protect(importer->env, step, argument))
        return true;
    if (importer->env->error.status != STATUS_UNSUPPORTED)
        fail_raise(importer->env);
    graph_note_unsupported(importer->graph, importer->env->error.message);
    return false;
}

static void run_mapping(void *argument)
{
    PaddleOp *op = argument;
    Value first = op->mapping->map(op);
    if (first)
        paddle_set_result(op, 0, first);
    Tensor stored;
    for (int i = 0; i < op->result_count; i++)
        if (op->results[i].tensor &&
            paddle_stored_type(op->graph->env, json_array_get(json_object_get(op->json, "O"), i), &stored))
            op->results[i].tensor = Cast(op->results[i].tensor, stored.dtype);
}

static void map_op(Importer *importer, PaddleOp *op)
{
    const char *name = importer->env->site.op;
    size_t length = strlen(name);
    op->mapping = map_get_string(&importer->mappings, name);
    bool in_place = !op->mapping && length > 1 && name[length - 1] == '_';
    if (in_place)
        op->mapping = map_get_string(&importer->mappings, arena_string(importer->arena, name, length - 1));
    if (!op->mapping)
        graph_note_unsupported(importer->graph, name);
    if (!gather_operands(importer, op) || !op->mapping || !attempt(importer, run_mapping, op))
        memset(op->results, 0, (size_t)op->result_count * sizeof *op->results);
    else if (in_place && paddle_has_operand(op, 0) && op->result_count)
        *op->operands[0] = op->results[0];
}

static Values operand_tensors(const PaddleOp *op)
{
    VEC(Value) tensors = {0};
    for (int i = 0; i < op->operand_count; i++) {
        const Slot *slot = op->operands[i];
        for (int j = 0; slot && j < (slot->is_list ? slot->list.count : 1); j++)
            PUSH(op->arena, &tensors, slot->is_list ? slot->list.items[j] : slot->tensor);
    }
    return (Values){tensors.items, tensors.count};
}

static void import_op(Importer *importer)
{
    PaddleOp op = current_op(importer);
    if (is_op(importer, "parameter")) {
        import_parameter(importer, &op);
    } else if (is_op(importer, "fetch")) {
        paddle_set_result(&op, 0, gather_operands(importer, &op) ? paddle_tensor(&op, 0) : NULL);
        graph_add_output(op.graph, paddle_string(&op, "name", NULL), paddle_optional(&op, 0));
    } else {
        map_op(importer, &op);
    }
    int first = op.graph->source_values.count;
    for (int i = 0; i < op.result_count; i++)
        define(importer, result_at(importer, (size_t)i), op.results[i]);
    graph_note_operands(op.graph, first, operand_tensors(&op));
}

const char *paddle_weights_path(Arena *arena, const char *program)
{
    const char *usual = path_with_extension(arena, program, ".pdiparams");
    const char *capitals = path_with_extension(arena, program, ".PDIPARAMS");
    return !file_exists(usual) && file_exists(capitals) ? capitals : usual;
}

static void open_weights(Importer *importer)
{
    Arena *arena = importer->arena;
    const char *model = importer->file->path, *path = NULL;
    if (model)
        path = path_beside_model(arena, model, path_base(paddle_weights_path(arena, model)));
    if (path && file_exists(path) && !importer->options->shapes_only) {
        importer->weights = file_read(importer->env, path);
        paddle_read_weights(importer->env, path, importer->weights, importer->parameters.items,
                            importer->parameters.count);
        return;
    }
    importer->why_no_weights = path ? arena_format(arena, "the weights file '%s' is missing", path)
                                    : "a Paddle program from memory has no weights file";
}

static bool is_input(const Importer *importer)
{
    return is_op(importer, "data") || is_op(importer, "feed");
}

static void import_program(Importer *importer)
{
    size_t count = json_array_size(importer->ops);
    const Source *source = importer->env->site.source;
    for (size_t i = 0; i < count; i++) {
        enter_op(importer, i);
        importer->input_count += is_input(importer);
        if (is_op(importer, "parameter"))
            attempt(importer, declare_parameter, importer);
    }
    for (size_t i = 0; i < count; i++) {
        enter_op(importer, i);
        if (is_input(importer) && !attempt(importer, import_input, importer))
            define(importer, result_at(importer, 0), (Slot){0});
    }
    importer->env->site = (Site){.source = source};
    load_end_inputs(importer->graph, importer->options);
    if (importer->parameters.count && importer->graph->unsupported.count == 0)
        open_weights(importer);
    for (size_t i = 0; i < count; i++) {
        enter_op(importer, i);
        if (!is_input(importer))
            import_op(importer);
    }
    importer->env->site = (Site){.source = source};
    if (importer->weights)
        blob_end(importer->weights);
}

static const json_t *top_level_ops(Env *env, const json_t *root)
{
    const json_t *header = json_object_get(root, "base_code");
    const json_t *region = json_array_get(json_object_get(json_object_get(root, "program"), "regions"), 0);
    const json_t *ops = json_object_get(json_array_get(json_object_get(region, "blocks"), 0), "ops");
    const char *magic = json_string_value(json_object_get(header, "magic"));
    if (!magic || strcmp(magic, "pir") != 0 || !json_is_array(ops))
        fail(env,
             "this JSON is no Paddle program: it lacks \"base_code\" with the magic \"pir\", or the ops");
    long long version = json_integer_value(json_object_get(header, "version"));
    if (version > NEWEST_VERSION)
        fail_as(env, STATUS_UNSUPPORTED, "the Paddle program has format version %lld; dimc reads up to %d",
                version, NEWEST_VERSION);
    return ops;
}

static json_t *parse(Env *env, const Blob *content)
{
    size_t mark = content->size >= 3 && memcmp(content->data, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
    json_error_t error;
    json_t *root = json_loadb((const char *)content->data + mark, content->size - mark, 0, &error);
    if (!root) {
        env->site.line = MAX(error.line, 0);
        env->site.column = MAX(error.column, 1);
        fail_as(env, json_error_code(&error) == json_error_out_of_memory ? STATUS_NO_MEMORY : STATUS_INVALID,
                "the Paddle program is not valid JSON: %s", error.text);
    }
    return root;
}

static void release_json(void *root)
{
    json_decref(root);
}

Graph *paddle_load(Context *context, const ModelFile *file, const LoadOptions *options)
{
    Env *env = context->env;
    Site outer = env->site;
    env->site = (Site){.source = context_add_source(context, file->name, NULL, 0)};
    Importer importer = {
        .graph = graph_begin(context, "main", NULL), .env = env, .file = file, .options = options};
    Scratch scratch;
    Cleanup cleanup;
    importer.arena = scratch_begin(env, &scratch);
    json_t *root = parse(env, file->content);
    defer(env, &cleanup, release_json, root);
    importer.ops = top_level_ops(env, root);
    for (int i = 0; mapping_at(i); i++)
        map_put_string(importer.arena, &importer.mappings, mapping_at(i)->name, mapping_at(i));
    import_program(&importer);
    if (importer.graph->outputs.count == 0)
        fail(env, "the Paddle program has no output; save it for inference, with paddle.jit.save");
    if (!options->shapes_only)
        graph_require_supported(importer.graph);
    if (!options->shapes_only && importer.why_no_weights)
        fail(env, "%s", importer.why_no_weights);
    defer_run(env, &cleanup);
    scratch_end(&scratch);
    env->site = outer;
    return importer.graph;
}
