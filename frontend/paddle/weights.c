#include "frontend/paddle/weights.h"

#include "base/file.h"
#include "base/path.h"
#include "frontend/paddle/dispatch.h"

#include <string.h>

typedef struct Declaration {
    Importer *importer;
    PaddleNode node;
} Declaration;

static void declare_parameter(void *argument)
{
    Declaration *declaration = argument;
    Importer *importer = declaration->importer;
    Parameter declared = {program_parameter_name(importer->env, declaration->node.json),
                          paddle_stored_tensor(&declaration->node)};
    tensor_checked_bytes(importer->env, &declared.tensor);
    Parameter *parameter = map_get_string(&importer->parameters_by_name, declared.name);
    if (parameter && !same_tensor_type(&parameter->tensor, &declared.tensor))
        fail(importer->env, "the weight '%.200s' is declared with two types", declared.name);
    if (parameter)
        return;
    parameter = COPY_ARRAY(importer->arena, Parameter, &declared, 1);
    map_put_string(importer->arena, &importer->parameters_by_name, parameter->name, parameter);
    PUSH(importer->arena, &importer->parameters, parameter);
}

static void declare_parameters(Importer *importer, const json_t *ops)
{
    Site whole_file = importer->env->site;
    for (size_t i = 0; i < json_array_size(ops); i++) {
        const json_t *op = json_array_get(ops, i);
        if (strcmp(program_op_name(importer->arena, op), "parameter") != 0)
            continue;
        Declaration declaration = {importer, paddle_enter_node(importer, op)};
        const char *lacking = import_attempt(importer->graph, declare_parameter, &declaration);
        if (lacking)
            graph_note_unsupported(importer->graph, lacking);
    }
    importer->env->site = whole_file;
}

/* Why the weights are not read, or NULL. Without the type of each, the file cannot be followed. */
static const char *obstacle(const Importer *importer, const char *path)
{
    if (!path)
        return "a Paddle program from memory has no weights file";
    if (!file_exists(path))
        return arena_format(importer->arena, "the weights file '%s' is missing", path);
    bool is_needed = !importer->options->shapes_only && !importer->graph->unsupported.count;
    return is_needed ? NULL : "the program was loaded for its shapes alone";
}

void paddle_open_weights(Importer *importer, const json_t *ops)
{
    declare_parameters(importer, ops);
    if (!importer->parameters.count)
        return;
    Arena *arena = importer->arena;
    const char *model = importer->file->path;
    const char *path =
        model ? path_beside_model(arena, model, path_base(paddle_weights_path(arena, model))) : NULL;
    importer->why_no_weights = intern(importer->graph->context, obstacle(importer, path));
    if (importer->why_no_weights)
        return;
    importer->weights = file_read(importer->env, path);
    paddle_read_weights(importer->env, path, importer->weights, importer->parameters.items,
                        importer->parameters.count);
}

Value paddle_weight(const Importer *importer, const PaddleNode *node)
{
    Graph *graph = importer->graph;
    const Parameter *parameter =
        map_get_string(&importer->parameters_by_name, program_parameter_name(node->env, node->json));
    if (!parameter)
        return NULL;
    const Tensor *tensor = &parameter->tensor;
    Type type = type_with(tensor->dtype, dims_from_ints(graph, (Ints){tensor->shape, tensor->rank}));
    Value weight = importer->weights ? ConstantIn(graph, tensor, importer->weights)
                                     : ConstantMissing(graph, type, importer->why_no_weights);
    weight->name = intern(graph->context, parameter->name);
    return weight;
}
