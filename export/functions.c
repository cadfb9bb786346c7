#include "export/functions.h"

#include "export/dims.h"
#include "export/nodes.h"

typedef VEC(const char *) Names;

/* A function sees no initializer, so those that its body has added become further parameters. */
void emit_function_call(Writer *writer, const Node *call)
{
    Arena *arena = writer->arena;
    OnnxFile *file = writer->file;
    Writer body = writer_inside(writer, attr_function(call, "body"));
    Names parameters = {0}, arguments = {0}, returned = {0}, results = {0};
    for (int i = 0; i < call->operand_count; i++) {
        PUSH(arena, &parameters,
             body.names[body.graph->inputs.items[i]->id] = claim_name(&body, "parameter"));
        PUSH(arena, &arguments, operand_name(writer, call, i));
    }
    int first = file->initializers.count;
    Map weights = file->weights;
    file->weights = (Map){0};
    emit_nodes(&body);
    file->weights = weights;
    for (int i = first; i < file->initializers.count; i++) {
        PUSH(arena, &parameters, file->initializers.items[i]->name);
        PUSH(arena, &arguments, file->initializers.items[i]->name);
    }
    for (int i = 0; i < call->result_count; i++) {
        PUSH(arena, &returned,
             emit(&body, "Identity", NAMES(body.names[body.graph->outputs.items[i].value->id]), NO_ATTRS));
        PUSH(arena, &results, writer->names[call->results[i]->id]);
    }
    FunctionProto *function = NEW(arena, FunctionProto);
    onnx__function_proto__init(function);
    function->name = (char *)onnx_unique_name(writer->arena, &file->function_names, body.graph->name);
    function->domain = FUNCTION_DOMAIN;
    function->input = (char **)parameters.items;
    function->n_input = (size_t)parameters.count;
    function->output = (char **)returned.items;
    function->n_output = (size_t)returned.count;
    function->node = body.nodes.items;
    function->n_node = (size_t)body.nodes.count;
    PUSH(arena, &file->functions, function);
    emit(writer, function->name, (OnnxNames){arguments.items, arguments.count}, NO_ATTRS);
    writer->nodes.items[writer->nodes.count - 1]->domain = FUNCTION_DOMAIN;
    set_last_outputs(writer, (OnnxNames){results.items, results.count});
    note_defined_symbols(writer, call, results.items);
}
