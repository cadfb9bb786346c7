#include "frontend/onnx/continuation.h"

#include "base/map.h"

/* A graph of the nodes, which gives those outputs of `graph` that they define. */
static GraphProto *rest_of(Arena *arena, const GraphProto *graph, const NodeProto *const *nodes, size_t count)
{
    Map defined = {0};
    for (size_t i = 0; i < count; i++)
        for (size_t k = 0; k < nodes[i]->n_output; k++)
            map_put_string(arena, &defined, nodes[i]->output[k], graph);
    GraphProto *rest = NEW(arena, GraphProto);
    onnx__graph_proto__init(rest);
    rest->node = COPY_ARRAY(arena, NodeProto *, (NodeProto *const *)nodes, count);
    rest->n_node = count;
    rest->output = NEW_ARRAY(arena, ValueInfoProto *, graph->n_output);
    for (size_t i = 0; i < graph->n_output; i++) {
        if (map_get_string(&defined, graph->output[i]->name) != graph)
            continue;
        map_put_string(arena, &defined, graph->output[i]->name, rest); /* an output may be listed twice */
        rest->output[rest->n_output++] = graph->output[i];
    }
    return rest;
}

const NodeProto *onnx_if_with_rest(Arena *arena, const GraphProto *graph, const NodeProto *const *nodes,
                                   size_t count)
{
    GraphProto *rest = rest_of(arena, graph, nodes, count);
    NodeProto *node = COPY_ARRAY(arena, NodeProto, nodes[0], 1);
    node->n_output = rest->n_output;
    node->output = NEW_ARRAY(arena, char *, rest->n_output);
    for (size_t i = 0; i < rest->n_output; i++)
        node->output[i] = rest->output[i]->name;
    node->attribute = NEW_ARRAY(arena, AttributeProto *, node->n_attribute);
    for (size_t i = 0; i < node->n_attribute; i++) {
        node->attribute[i] = COPY_ARRAY(arena, AttributeProto, nodes[0]->attribute[i], 1);
        node->attribute[i]->g = node->attribute[i]->g ? rest : NULL;
    }
    return node;
}
