#include "frontend/onnx/edit/store.h"

#include "frontend/onnx/schema/decode.h"

/* The old declaration gives the doc string and whatever else it has. */
static ValueInfoProto *declaration(const Document *document, const DocValue *value, const ValueInfoProto *old)
{
    Arena *arena = document->arena;
    bool keeps_type = !value->has_type || (value->is_input && !value->is_retyped);
    ValueInfoProto *fresh = onnx_new_info(arena, value->name, keeps_type ? NULL : &value->type);
    for (int axis = 0; !keeps_type && axis < value->type.rank; axis++) {
        const char *spelling = map_get(&document->spellings, value->type.dims[axis]);
        if (spelling)
            fresh->type->tensor_type->shape->dim[axis]->dim_param = (char *)spelling;
    }
    if (!old)
        return fresh;
    ValueInfoProto *info = COPY_ARRAY(arena, ValueInfoProto, old, 1);
    info->name = (char *)value->name;
    if (!keeps_type &&
        (!old->type || old->type->tensor_type)) /* and not an optional, which has a tensor's type here */
        info->type = fresh->type;
    return info;
}

static char **names_of(Arena *arena, DocValues values)
{
    char **names = NEW_ARRAY(arena, char *, values.count);
    for (int i = 0; i < values.count; i++)
        names[i] = values.items[i] ? (char *)values.items[i]->name : "";
    return names;
}

static TensorProto *weight_proto(Arena *arena, const DocValue *value)
{
    TensorProto *proto = value->initializer;
    if (!proto) {
        proto = onnx_new_tensor(arena, value->name, &value->tensor);
        onnx_refer_to_raw_data(arena, proto);
    }
    proto->name = (char *)value->name;
    return proto;
}

static NodeProto *constant_node(Arena *arena, const DocValue *value)
{
    NodeProto *node = onnx_new_node(arena, "Constant", ATTRS(A_INT("value", 0)));
    node->attribute[0]->type = ATTRIBUTE_TENSOR;
    node->attribute[0]->has_i = false;
    node->attribute[0]->t = weight_proto(arena, value);
    node->output = COPY_ARRAY(arena, char *, (const void *)&value->name, 1);
    node->n_output = 1;
    return node;
}

typedef struct Lists {
    VEC(NodeProto *) nodes;
    VEC(TensorProto *) initializers;
    VEC(SparseTensorProto *) sparse;
    Infos inputs, outputs, values;
} Lists;

/* A body of an old file cannot have weights, since they would have to be its inputs. */
static void list_weight(const Document *document, Lists *lists, const DocValue *value)
{
    Arena *arena = document->arena;
    if (value->sparse)
        PUSH(arena, &lists->sparse, value->sparse);
    else if (lists_weights_as_inputs(document) && value->graph->outer)
        PUSH(arena, &lists->nodes, constant_node(arena, value));
    else
        PUSH(arena, &lists->initializers, weight_proto(arena, value));
    if (lists_weights_as_inputs(document) && !value->graph->outer && (value->declared || value->has_type))
        PUSH(arena, &lists->inputs, declaration(document, value, value->declared));
    else if (value->declared && !value->is_input && !value->is_output)
        PUSH(arena, &lists->values, declaration(document, value, value->declared));
}

static void store_graph(const Document *document, DocGraph *graph);

static void list_node(const Document *document, Lists *lists, DocNode *node)
{
    Arena *arena = document->arena;
    node->proto->input = names_of(arena, node->inputs);
    node->proto->n_input = (size_t)node->inputs.count;
    node->proto->output = names_of(arena, node->outputs);
    node->proto->n_output = (size_t)node->outputs.count;
    PUSH(arena, &lists->nodes, node->proto);
    for (int i = 0; i < node->bodies.count; i++)
        store_graph(document, node->bodies.items[i]);
    for (int i = 0; i < node->outputs.count; i++) {
        const DocValue *value = node->outputs.items[i];
        if (value && !value->is_output && (value->has_type || value->declared))
            PUSH(arena, &lists->values, declaration(document, value, value->declared));
    }
}

static void store_graph(const Document *document, DocGraph *graph)
{
    Arena *arena = document->arena;
    GraphProto *proto = graph->proto;
    Lists lists = {0};
    for (int i = 0; i < graph->inputs.count; i++)
        if (graph->inputs.items[i]->is_input)
            PUSH(arena, &lists.inputs,
                 declaration(document, graph->inputs.items[i], graph->inputs.items[i]->declared));
    for (int i = 0; i < graph->weights.count; i++)
        list_weight(document, &lists, graph->weights.items[i]);
    for (int i = 0; i < graph->nodes.count; i++)
        list_node(document, &lists, graph->nodes.items[i]);
    for (int i = 0; i < graph->outputs.count; i++)
        PUSH(arena, &lists.outputs,
             declaration(document, graph->outputs.items[i], graph->outputs.items[i]->declared));
#define STORE(field, list) (proto->field = lists.list.items, proto->n_##field = (size_t)lists.list.count)
    STORE(node, nodes);
    STORE(initializer, initializers);
    STORE(sparse_initializer, sparse);
    STORE(input, inputs);
    STORE(output, outputs);
    STORE(value_info, values);
#undef STORE
}

void document_store(Document *document)
{
    document_sweep(document);
    store_graph(document, document->graph);
}
