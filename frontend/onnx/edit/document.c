#include "frontend/onnx/edit/document.h"

#include "frontend/common/words.h"
#include "frontend/onnx/order.h"

#include <string.h>

bool doc_node_is(const DocNode *node, const char *ops)
{
    return node && !node->is_opaque && has_word(ops, node->proto->op_type) &&
           onnx_is_default_domain(node->proto->domain);
}

DocValue *doc_resolve(DocValue *value)
{
    while (value && value->replacement)
        value = value->replacement;
    return value;
}

int64_t doc_int(const DocNode *node, const char *name, int64_t fallback)
{
    const AttributeProto *attribute = onnx_find_attribute(node->proto, name);
    return attribute ? attribute->i : fallback;
}

void doc_drop_attribute(DocNode *node, const char *name)
{
    NodeProto *proto = node->proto;
    size_t kept = 0;
    for (size_t i = 0; i < proto->n_attribute; i++)
        if (strcmp(proto->attribute[i]->name, name) != 0)
            proto->attribute[kept++] = proto->attribute[i];
    proto->n_attribute = kept;
}

void doc_set_attribute(Document *document, DocNode *node, Attr attr)
{
    doc_drop_attribute(node, attr.name);
    onnx_add_attribute(document->arena, node->proto, onnx_new_attribute(document->arena, &attr));
}

int doc_count_nodes(const DocGraph *graph)
{
    int count = graph->nodes.count;
    for (int i = 0; i < graph->nodes.count; i++)
        for (int k = 0; k < graph->nodes.items[i]->bodies.count; k++)
            count += doc_count_nodes(graph->nodes.items[i]->bodies.items[k]);
    return count;
}

/* Reading. */

static DocValue *define(Document *document, DocGraph *graph, const char *name)
{
    Arena *arena = document->arena;
    if (map_get_string(&graph->values, name))
        fail(arena->env, "the value '%s' is defined twice", name);
    DocValue *value = NEW(arena, DocValue);
    *value = (DocValue){.name = name, .graph = graph};
    map_put_string(arena, &graph->values, name, value);
    map_put(arena, &document->definitions, name, value);
    onnx_take_name(arena, &document->names, name);
    return value;
}

static DocValue *look_up(const Document *document, const DocGraph *graph, const char *name)
{
    for (; graph; graph = graph->outer) {
        DocValue *value = map_get_string(&graph->values, name);
        if (value)
            return value;
    }
    fail(document->arena->env, "the value '%s' is used, but nothing defines it before", name);
}

static DocValue *read_weight(Document *document, DocGraph *graph, const char *name)
{
    DocValue *value = map_get_string(&graph->values, name);
    if (!value || value->initializer || value->sparse)
        value = define(document, graph, name);
    map_put(document->arena, &document->definitions, name, value);
    value->is_input &= !lists_weights_as_inputs(document);
    PUSH(document->arena, &graph->weights, value);
    return value;
}

static DocGraph *read_graph(Document *document, GraphProto *proto, DocGraph *outer, bool repeats);

static DocNode *read_node(Document *document, DocGraph *graph, NodeProto *proto)
{
    Arena *arena = document->arena;
    DocNode *node = NEW(arena, DocNode);
    node->proto = proto;
    onnx_take_name(arena, &document->node_names, proto->name);
    for (size_t i = 0; i < proto->n_input; i++)
        PUSH(arena, &node->inputs, *proto->input[i] ? look_up(document, graph, proto->input[i]) : NULL);
    bool repeats = graph->repeats || !doc_node_is(node, "If");
    for (size_t i = 0; i < proto->n_attribute; i++) {
        const AttributeProto *attribute = proto->attribute[i];
        if (attribute->g)
            PUSH(arena, &node->bodies, read_graph(document, attribute->g, graph, repeats));
        for (size_t k = 0; k < attribute->n_graphs; k++)
            PUSH(arena, &node->bodies, read_graph(document, attribute->graphs[k], graph, repeats));
    }
    for (size_t i = 0; i < proto->n_output; i++) {
        DocValue *value = *proto->output[i] ? define(document, graph, proto->output[i]) : NULL;
        if (value)
            value->producer = node;
        PUSH(arena, &node->outputs, value);
    }
    return node;
}

static void read_declarations(DocGraph *graph, ValueInfoProto **infos, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        DocValue *value = map_get_string(&graph->values, infos[i]->name);
        if (value && !value->declared)
            value->declared = infos[i];
    }
}

static DocGraph *read_graph(Document *document, GraphProto *proto, DocGraph *outer, bool repeats)
{
    Arena *arena = document->arena;
    DocGraph *graph = NEW(arena, DocGraph);
    *graph = (DocGraph){.proto = proto, .outer = outer, .repeats = repeats};
    for (size_t i = 0; i < proto->n_input; i++) {
        PUSH(arena, &graph->inputs, define(document, graph, proto->input[i]->name));
        graph->inputs.items[i]->is_input = true;
    }
    for (size_t i = 0; i < proto->n_initializer; i++)
        read_weight(document, graph, proto->initializer[i]->name)->initializer = proto->initializer[i];
    for (size_t i = 0; i < proto->n_sparse_initializer; i++) {
        SparseTensorProto *sparse = proto->sparse_initializer[i];
        read_weight(document, graph, sparse->values ? sparse->values->name : "")->sparse = sparse;
    }
    const NodeProto **sorted = onnx_sorted_nodes(arena, proto->node, proto->n_node);
    for (size_t i = 0; i < proto->n_node; i++) {
        DocNode *node = read_node(document, graph, (NodeProto *)sorted[i]);
        PUSH(arena, &graph->nodes, node);
    }
    for (size_t i = 0; i < proto->n_output; i++) {
        PUSH(arena, &graph->outputs, look_up(document, graph, proto->output[i]->name));
        graph->outputs.items[i]->is_output = true;
    }
    read_declarations(graph, proto->input, proto->n_input);
    read_declarations(graph, proto->output, proto->n_output);
    read_declarations(graph, proto->value_info, proto->n_value_info);
    return graph;
}

Document *document_read(Arena *arena, ModelProto *model)
{
    const OpsetProto *opset = onnx_find_opset(model->opset_import, model->n_opset_import, "");
    Document *document = NEW(arena, Document);
    *document = (Document){arena, model, .opset = opset ? (int)MIN(MAX(opset->version, 0), INT32_MAX) : 0};
    document->graph = read_graph(document, model->graph, NULL, false);
    return document;
}

/* Sweeping. */

static void forget_uses(DocValues values)
{
    for (int i = 0; i < values.count; i++)
        if (values.items[i])
            values.items[i]->uses = 0;
}

static void count_uses(DocValues values)
{
    for (int i = 0; i < values.count; i++)
        if ((values.items[i] = doc_resolve(values.items[i])))
            values.items[i]->uses++;
}

/* A node without outputs can only be there for its effect. */
static bool is_needed(const DocNode *node)
{
    for (int i = 0; i < node->outputs.count; i++)
        if (node->outputs.items[i] && node->outputs.items[i]->uses)
            return true;
    return node->outputs.count == 0;
}

static void sweep_graph(DocGraph *graph)
{
    forget_uses(graph->inputs);
    forget_uses(graph->weights);
    for (int i = 0; i < graph->nodes.count; i++)
        forget_uses(graph->nodes.items[i]->outputs);
    count_uses(graph->outputs);
    int first = graph->nodes.count, kept = 0;
    for (int i = graph->nodes.count - 1; i >= 0; i--) {
        DocNode *node = graph->nodes.items[i];
        if (!is_needed(node))
            continue;
        count_uses(node->inputs);
        for (int k = 0; k < node->bodies.count; k++)
            sweep_graph(node->bodies.items[k]);
        graph->nodes.items[--first] = node;
    }
    for (int i = first; i < graph->nodes.count; i++)
        graph->nodes.items[i - first] = graph->nodes.items[i];
    graph->nodes.count -= first;
    for (int i = 0; i < graph->weights.count; i++)
        if (graph->weights.items[i]->uses || graph->weights.items[i]->is_input)
            graph->weights.items[kept++] = graph->weights.items[i];
    graph->weights.count = kept;
}

void document_sweep(Document *document)
{
    sweep_graph(document->graph);
}
