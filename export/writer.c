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
static Onnx__TypeProto *type_proto(const Writer *writer, Type type)
{
    Arena *arena = writer->arena;
    struct Parts {
        Onnx__TypeProto type;
        Onnx__TensorType tensor;
        Onnx__Shape shape;
    } *parts = NEW(arena, struct Parts);
    *parts = (struct Parts){ONNX__TYPE_PROTO__INIT, ONNX__TENSOR_TYPE__INIT, ONNX__SHAPE__INIT};
    parts->type.tensor_type = &parts->tensor;
    parts->tensor.has_elem_type = true;
    parts->tensor.elem_type = onnx_type_code(type.dtype);
    parts->tensor.shape = &parts->shape;
    parts->shape.n_dim = (size_t)type.rank;
    parts->shape.dim = NEW_ARRAY(arena, Onnx__Dimension *, type.rank);
    for (int i = 0; i < type.rank; i++) {
        Onnx__Dimension *dim = parts->shape.dim[i] = NEW(arena, Onnx__Dimension);
        onnx__dimension__init(dim);
        dim->has_dim_value = dim_as_int(type.dims[i], &dim->dim_value);
        if (!dim->has_dim_value && !writer->is_inner)
            dim->dim_param = (char *)dim_string(arena, type.dims[i]);
    }
    return &parts->type;
}

void add_info(Writer *writer, Infos *infos, const char *name, const Type *type)
{
    ValueInfoProto *info = NEW(writer->arena, ValueInfoProto);
    onnx__value_info__init(info);
    info->name = (char *)name;
    info->type = type ? type_proto(writer, *type) : NULL;
    PUSH(writer->arena, infos, info);
}

void add_key_value(Arena *arena, Entries *entries, const char *key, const char *value)
{
    if (!value)
        return;
    EntryProto *entry = NEW(arena, EntryProto);
    onnx__entry__init(entry);
    entry->key = (char *)key;
    entry->value = (char *)value;
    PUSH(arena, entries, entry);
}

const char *claim_name(Writer *writer, const char *wanted)
{
    wanted = *wanted ? wanted : "value";
    int *repeats = map_get_string(&writer->file->taken, wanted);
    const char *name = wanted;
    while (repeats && map_get_string(&writer->file->taken, name))
        name = arena_format(writer->arena, "%s_%d", wanted, ++*repeats);
    map_put_string(writer->arena, &writer->file->taken, name, NEW(writer->arena, int));
    return name;
}

void need_opset(Writer *writer, int opset)
{
    writer->file->opset = MAX(writer->file->opset, opset);
}

static AttributeProto *new_attribute(Arena *arena, const Attr *attr)
{
    AttributeProto *proto = NEW(arena, AttributeProto);
    onnx__attribute__init(proto);
    proto->name = (char *)attr->name;
    proto->ref_attr_name = NULL;
    proto->has_type = true;
    switch (attr->kind) {
    case ATTR_FLOAT:
        proto->type = ATTRIBUTE_FLOAT;
        proto->has_f = true;
        proto->f = (float)attr->real;
        break;
    case ATTR_STRING:
        proto->type = ATTRIBUTE_STRING;
        proto->has_s = true;
        proto->s = (ProtobufCBinaryData){strlen(attr->string), (uint8_t *)attr->string};
        break;
    case ATTR_INTS:
        proto->type = ATTRIBUTE_INTS;
        proto->n_ints = (size_t)attr->ints.count;
        proto->ints = COPY_ARRAY(arena, int64_t, attr->ints.items, attr->ints.count);
        break;
    default:
        proto->type = ATTRIBUTE_INT;
        proto->has_i = true;
        proto->i = attr->kind == ATTR_BOOL ? attr->flag : attr->integer;
        break;
    }
    return proto;
}

const char *emit(Writer *writer, const char *op, OnnxNames inputs, Attrs attrs)
{
    Arena *arena = writer->arena;
    NodeProto *node = NEW(arena, NodeProto);
    onnx__node_proto__init(node);
    node->op_type = (char *)op;
    node->n_input = (size_t)inputs.count;
    node->input = COPY_ARRAY(arena, char *, inputs.items, inputs.count);
    node->attribute = NEW_ARRAY(arena, AttributeProto *, attrs.count);
    for (int i = 0; i < attrs.count; i++)
        if (attrs.items[i].name)
            node->attribute[node->n_attribute++] = new_attribute(arena, &attrs.items[i]);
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
    AttributeProto *attribute = new_attribute(writer->arena, &(Attr){.name = name});
    attribute->has_i = false;
    attribute->type = ATTRIBUTE_GRAPH;
    attribute->g = writer_graph(inner);
    AttributeProto **attributes = NEW_ARRAY(writer->arena, AttributeProto *, node->n_attribute + 1);
    memcpy((void *)attributes, (const void *)node->attribute, node->n_attribute * sizeof(AttributeProto *));
    attributes[node->n_attribute++] = attribute;
    node->attribute = attributes;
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
    TensorProto *proto = NEW(writer->arena, TensorProto);
    onnx__tensor_proto__init(proto);
    proto->name = (char *)name;
    proto->has_data_type = proto->has_raw_data = true;
    proto->data_type = onnx_type_code(tensor->dtype);
    proto->n_dims = (size_t)tensor->rank;
    proto->dims = COPY_ARRAY(writer->arena, int64_t, tensor->shape, tensor->rank);
    proto->raw_data.len = tensor_checked_bytes(writer->graph->env, tensor);
    proto->raw_data.data = proto->raw_data.len ? tensor->data : (void *)"";
    PUSH(writer->arena, &writer->file->initializers, proto);
    return name;
}

const char *emit_scalar(Writer *writer, DType dtype, Scalar value)
{
    Tensor tensor = {.dtype = dtype, .data = NEW(writer->arena, Scalar)};
    scalar_store(dtype, tensor.data, 0, value);
    return emit_tensor(writer, claim_name(writer, "scalar"), &tensor);
}
