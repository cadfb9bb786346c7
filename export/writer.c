#include "export/writer.h"

#include <string.h>

const char *claim_name(Writer *writer, const char *wanted)
{
    int *repeats = map_get_string(&writer->taken, wanted);
    const char *name = wanted;
    while (repeats && map_get_string(&writer->taken, name))
        name = arena_format(writer->arena, "%s_%d", wanted, ++*repeats);
    map_put_string(writer->arena, &writer->taken, name, NEW(writer->arena, int));
    return name;
}

void need_opset(Writer *writer, int opset)
{
    writer->opset = MAX(writer->opset, opset);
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
    PUSH(writer->arena, &writer->initializers, proto);
    return name;
}

const char *emit_scalar(Writer *writer, DType dtype, Scalar value)
{
    Tensor tensor = {.dtype = dtype, .data = NEW(writer->arena, Scalar)};
    scalar_store(dtype, tensor.data, 0, value);
    return emit_tensor(writer, claim_name(writer, "scalar"), &tensor);
}
