#include "export/writer.h"

#include <string.h>

Writer writer_new(OnnxFile *file, const Graph *graph, Arena *arena)
{
    return (Writer){file, graph, arena, .names = NEW_ARRAY(arena, const char *, graph->value_count)};
}

Writer writer_inside(const Writer *outer, const Graph *function)
{
    Writer inner = writer_new(outer->file, function, outer->arena);
    inner.is_inner = true;
    return inner;
}

GraphProto *writer_graph(const Writer *writer)
{
    GraphProto *graph = NEW(writer->arena, GraphProto);
    onnx__graph_proto__init(graph);
    const char *name = writer->graph->name;
    graph->name = (char *)(name && *name ? name : "main");
    graph->node = writer->nodes.items;
    graph->n_node = (size_t)writer->nodes.count;
    graph->input = writer->inputs.items;
    graph->n_input = (size_t)writer->inputs.count;
    graph->output = writer->outputs.items;
    graph->n_output = (size_t)writer->outputs.count;
    graph->value_info = writer->values.items;
    graph->n_value_info = (size_t)writer->values.count;
    return graph;
}

/* A function's symbols are its own, but a `dim_param` means one size in the whole file. So an inner graph
 * leaves its symbolic dims open. */
void add_info(Writer *writer, Infos *infos, const char *name, const Type *type)
{
    ValueInfoProto *info = onnx_new_info(writer->arena, name, type);
    for (int axis = 0; type && writer->is_inner && axis < type->rank; axis++)
        info->type->tensor_type->shape->dim[axis]->dim_param = NULL;
    PUSH(writer->arena, infos, info);
}

const char *claim_name(Writer *writer, const char *wanted)
{
    return onnx_unique_name(writer->arena, &writer->file->taken, *wanted ? wanted : "value");
}

/* One source node may have become several. The first with its op, or the call of a kept op, gets its name,
 * and the others NAME/OP. */
void name_nodes(Writer *writer, int first, Site source)
{
    for (int i = first; source.node && i < writer->nodes.count; i++) {
        NodeProto *node = writer->nodes.items[i];
        bool takes_its_name = (source.op && strcmp(node->op_type, source.op) == 0) || *node->domain;
        const char *name =
            takes_its_name ? source.node : arena_format(writer->arena, "%s/%s", source.node, node->op_type);
        node->name = (char *)onnx_unique_name(writer->arena, &writer->file->node_names, name);
    }
}

void need_opset(Writer *writer, int opset)
{
    writer->file->opset = MAX(writer->file->opset, opset);
}

const char *emit(Writer *writer, const char *op, OnnxNames inputs, Attrs attrs)
{
    Arena *arena = writer->arena;
    NodeProto *node = onnx_new_node(arena, op, attrs);
    node->n_input = (size_t)inputs.count;
    node->input = COPY_ARRAY(arena, char *, inputs.items, inputs.count);
    node->output = NEW_ARRAY(arena, char *, 2);
    node->output[node->n_output++] = (char *)claim_name(writer, op);
    PUSH(arena, &writer->nodes, node);
    return node->output[0];
}

const char *emit_second_output(Writer *writer)
{
    NodeProto *node = writer->nodes.items[writer->nodes.count - 1];
    node->n_output = 2;
    node->output[1] = (char *)claim_name(writer, node->op_type);
    return node->output[1];
}

void set_last_outputs(Writer *writer, OnnxNames names)
{
    NodeProto *node = writer->nodes.items[writer->nodes.count - 1];
    node->n_output = (size_t)names.count;
    node->output = COPY_ARRAY(writer->arena, char *, names.items, names.count);
}

void add_graph_attribute(Writer *writer, const char *name, const Writer *inner)
{
    NodeProto *node = writer->nodes.items[writer->nodes.count - 1];
    AttributeProto *attribute = onnx_new_attribute(writer->arena, &(Attr){.name = name});
    attribute->has_i = false;
    attribute->type = ATTRIBUTE_GRAPH;
    attribute->g = writer_graph(inner);
    onnx_add_attribute(writer->arena, node, attribute);
}

void rename_last_output(Writer *writer, const char *name)
{
    NodeProto *node = writer->nodes.items[writer->nodes.count - 1];
    node->output[node->n_output - 1] = (char *)name;
}

const char *emit_cast(Writer *writer, const char *x, DType from, DType to)
{
    return from == to ? x : emit(writer, "Cast", NAMES(x), ATTRS(A_INT("to", onnx_type_code(to))));
}

const char *emit_tensor(Writer *writer, const char *name, const Tensor *tensor)
{
    TensorProto *proto = onnx_new_tensor(writer->arena, name, tensor);
    PUSH(writer->arena, &writer->file->initializers, proto);
    return name;
}

const char *emit_scalar(Writer *writer, DType dtype, Scalar value)
{
    Tensor tensor = {.dtype = dtype, .data = NEW(writer->arena, Scalar)};
    scalar_store(dtype, tensor.data, 0, value);
    return emit_tensor(writer, claim_name(writer, "scalar"), &tensor);
}
