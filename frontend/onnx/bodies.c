#include "frontend/onnx/bodies.h"

#include "frontend/onnx/attributes.h"
#include "frontend/onnx/dispatch.h"
#include "frontend/onnx/operands.h"
#include "frontend/onnx/scope.h"
#include "frontend/onnx/weights.h"

/* Before version 4 of the format, a graph lists its weights as further inputs. */
static bool takes_inputs(Arena *arena, const GraphProto *body, size_t count)
{
    Map weights = body->n_input > count ? onnx_weight_names(arena, body) : (Map){0};
    for (size_t i = count; i < body->n_input; i++)
        if (!map_get_string(&weights, body->input[i]->name))
            return false;
    return body->n_input >= count;
}

const GraphProto *onnx_body(const OnnxNode *node, const char *name, int input_count, int output_count)
{
    const AttributeProto *attribute = onnx_attribute(node, name, ATTRIBUTE_GRAPH);
    if (!attribute)
        fail_whole(node->state, "%s lacks its attribute '%s'", node->op->name, name);
    const GraphProto *body = attribute->g;
    if (!takes_inputs(node->arena, body, (size_t)input_count) || body->n_output < (size_t)output_count)
        fail_whole(node->state, "the %s of %s must have %d inputs and %d outputs, not %zu and %zu", name,
                   node->op->name, input_count, output_count, body->n_input, body->n_output);
    return body;
}

/* Each use of a body after the first also counts by its bytes. Otherwise a few huge nodes or names could be
 * repeated without ever reaching the limit on nodes. */
static Scope inner_scope(const OnnxNode *node, Arena *arena, const ProtobufCMessage *body, size_t node_count)
{
    enum { BYTES_A_NODE = 256 };
    Importer *importer = node->scope->importer;
    if (map_get(&importer->used_bodies, body))
        node_count += protobuf_c_message_get_packed_size(body) / BYTES_A_NODE;
    map_put(importer->arena, &importer->used_bodies, body, body);
    Scope scope = *node->scope;
    scope.arena = arena;
    scope.outer = node->scope;
    scope.items = (Map){0};
    if (++scope.depth > MAX_RULE_DEPTH)
        fail_whole(&importer->state, "bodies and functions nest deeper than the limit of %d", MAX_RULE_DEPTH);
    count_expansion(&importer->state, (int64_t)node_count + 1);
    return scope;
}

void onnx_run_body(const OnnxNode *node, const GraphProto *body, const Item *inputs, int input_count,
                   Item *outputs)
{
    Site site = node->env->site;
    Scratch scratch;
    Scope scope = inner_scope(node, scratch_begin(node->env, &scratch), &body->base,
                              body->n_node + body->n_initializer);
    scope.proto = body;
    for (int i = 0; i < input_count; i++) {
        scope_set_site(&scope, "", "parameter", body->input[i]->name);
        scope_define_source(&scope, body->input[i]->name, inputs[i]);
    }
    node->env->site = site;
    onnx_import_weights(&scope, body);
    onnx_import_nodes(&scope, body->node, body->n_node);
    node->env->site = site;
    for (size_t i = 0; i < body->n_output; i++)
        outputs[i] = scope_look_up(&scope, body->output[i]->name);
    scratch_end(&scratch);
}

void onnx_inline_function(OnnxNode *call, const FunctionProto *function)
{
    if ((size_t)call->input_count > function->n_input || (size_t)call->output_count > function->n_output)
        fail(call->env, "the function has only %zu inputs and %zu outputs", function->n_input,
             function->n_output);
    Site site = call->env->site;
    Scope scope = inner_scope(call, call->arena, &function->base, function->n_node);
    scope.outer = NULL;
    scope.proto = NULL;
    scope_extend_prefix(&scope, call, "");
    scope.call = call;
    scope.function = function;
    if (function->n_opset_import) {
        scope.opsets = function->opset_import;
        scope.opset_count = function->n_opset_import;
    }
    for (size_t i = 0; i < function->n_input; i++)
        scope_define(&scope, function->input[i], onnx_item(call, (int)i));
    onnx_import_nodes(&scope, function->node, function->n_node);
    call->env->site = site;
    for (int i = 0; i < call->output_count; i++)
        call->outputs[i] = scope_look_up(&scope, function->output[i]);
}

OnnxNode onnx_node_in(const OnnxNode *node, Graph *graph)
{
    OnnxNode inner = *node;
    inner.graph = graph;
    inner.outputs = NEW_ARRAY(node->arena, Item, node->output_count);
    inner.scope = COPY_ARRAY(node->arena, Scope, node->scope, 1);
    inner.scope->arena = node->arena;
    inner.scope->graph = graph;
    inner.scope->nesting += graph != node->graph;
    return inner;
}

bool onnx_try_body(const OnnxNode *node, void (*action)(void *argument), void *argument)
{
    if (protect(node->env, action, argument))
        return true;
    pass_on_whole_failure(node->state);
    return false;
}
