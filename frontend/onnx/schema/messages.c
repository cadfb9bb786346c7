#include "frontend/onnx/schema/messages.h"

#include <string.h>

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

AttributeProto *onnx_new_attribute(Arena *arena, const Attr *attr)
{
    AttributeProto *proto = NEW(arena, AttributeProto);
    onnx__attribute__init(proto);
    proto->name = (char *)attr->name;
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

NodeProto *onnx_new_node(Arena *arena, const char *op, Attrs attrs)
{
    NodeProto *node = NEW(arena, NodeProto);
    onnx__node_proto__init(node);
    node->op_type = (char *)op;
    node->attribute = NEW_ARRAY(arena, AttributeProto *, attrs.count);
    for (int i = 0; i < attrs.count; i++)
        if (attrs.items[i].name)
            node->attribute[node->n_attribute++] = onnx_new_attribute(arena, &attrs.items[i]);
    return node;
}

void onnx_add_attribute(Arena *arena, NodeProto *node, AttributeProto *attribute)
{
    AttributeProto **attributes = NEW_ARRAY(arena, AttributeProto *, node->n_attribute + 1);
    for (size_t i = 0; i < node->n_attribute; i++)
        attributes[i] = node->attribute[i];
    attributes[node->n_attribute++] = attribute;
    node->attribute = attributes;
}

TensorProto *onnx_new_tensor(Arena *arena, const char *name, const Tensor *tensor)
{
    TensorProto *proto = NEW(arena, TensorProto);
    onnx__tensor_proto__init(proto);
    proto->name = (char *)name;
    proto->has_data_type = proto->has_raw_data = true;
    proto->data_type = onnx_type_code(tensor->dtype);
    proto->n_dims = (size_t)tensor->rank;
    proto->dims = COPY_ARRAY(arena, int64_t, tensor->shape, tensor->rank);
    proto->raw_data.len = tensor_checked_bytes(arena->env, tensor);
    proto->raw_data.data = proto->raw_data.len ? tensor->data : (void *)"";
    return proto;
}

static Onnx__TypeProto *type_proto(Arena *arena, Type type)
{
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
        if (!dim->has_dim_value)
            dim->dim_param = (char *)dim_string(arena, type.dims[i]);
    }
    return &parts->type;
}

ValueInfoProto *onnx_new_info(Arena *arena, const char *name, const Type *type)
{
    ValueInfoProto *info = NEW(arena, ValueInfoProto);
    onnx__value_info__init(info);
    info->name = (char *)name;
    info->type = type ? type_proto(arena, *type) : NULL;
    return info;
}

void onnx_take_name(Arena *arena, Map *taken, const char *name)
{
    if (!map_get_string(taken, name))
        map_put_string(arena, taken, name, NEW(arena, int));
    ++*(int *)map_get_string(taken, name);
}

const char *onnx_unique_name(Arena *arena, Map *taken, const char *wanted)
{
    int *count = map_get_string(taken, wanted);
    const char *name = wanted;
    while (count && map_get_string(taken, name))
        name = arena_format(arena, "%s_%d", wanted, (*count)++);
    onnx_take_name(arena, taken, name);
    return name;
}
