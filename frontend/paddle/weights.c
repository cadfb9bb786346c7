#include "frontend/paddle/weights.h"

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
    if (parameter && !tensor_same_type(&parameter->tensor, &declared.tensor))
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
        if (strcmp(program_op_name(importer->arena, op), "parameter") != 0 || !program_is_saved(op))
            continue;
        Declaration declaration = {importer, paddle_enter_node(importer->top, op)};
        const char *lacking = import_attempt(importer->graph, declare_parameter, &declaration);
        if (lacking)
            graph_note_unsupported(importer->graph, lacking);
    }
    importer->env->site = whole_file;
}

/* The file holds no names, so it can be followed only if the type of every parameter is known. */
void paddle_open_weights(Importer *importer, const json_t *ops)
{
    declare_parameters(importer, ops);
    if (!importer->parameters.count)
        return;
    importer->why_no_weights = "the program was loaded for its shapes alone";
    if (importer->graph->unsupported.count)
        return;
    const char *model = importer->file->path;
    const char *name = model ? path_base(paddle_weights_path(importer->arena, model)) : "inference.pdiparams";
    const WeightFile *file = weight_file_open(&importer->weight_files, name);
    if (!file->content) {
        importer->why_no_weights = intern(importer->graph->context, file->problem);
    } else if (!importer->options->shapes_only) {
        paddle_read_weights(importer->env, file->path, file->content, importer->parameters.items,
                            importer->parameters.count);
        importer->weights = file->content;
        importer->why_no_weights = NULL;
    }
}

static Value unsaved_weight(const PaddleNode *node, const char *name)
{
    Graph *graph = node->graph;
    Tensor tensor = paddle_stored_tensor(node);
    const char *why =
        arena_format(node->arena, "the program reads '%.200s', which Paddle does not save", name);
    Type type = type_with(tensor.dtype, dims_from_ints(graph, (Ints){tensor.shape, tensor.rank}));
    return ConstantMissing(graph, type, intern(graph->context, why));
}

Value paddle_weight(const Importer *importer, const PaddleNode *node)
{
    Graph *graph = node->graph;
    const char *name = program_parameter_name(node->env, node->json);
    if (!program_is_saved(node->json))
        return unsaved_weight(node, name);
    const Parameter *parameter = map_get_string(&importer->parameters_by_name, name);
    if (!parameter)
        return NULL;
    const Tensor *tensor = &parameter->tensor;
    Type type = type_with(tensor->dtype, dims_from_ints(graph, (Ints){tensor->shape, tensor->rank}));
    Value weight = importer->weights ? ConstantIn(graph, tensor, importer->weights)
                                     : ConstantMissing(graph, type, importer->why_no_weights);
    weight->name = intern(graph->context, parameter->name);
    return weight;
}
