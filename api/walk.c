/* Reading a graph, its nodes and its values. */
#include "ir/walk.h"
#include "api/attr.h"

#include <string.h>

static void set_count(size_t *count, int value)
{
    if (count)
        *count = (size_t)value;
}

dimc_value dimc_graph_input(const dimc_graph *graph, size_t index)
{
    return graph && index < (size_t)graph->inputs.count ? graph->inputs.items[index] : NULL;
}

dimc_value dimc_graph_output(const dimc_graph *graph, size_t index, const char **name)
{
    Output output = graph && index < (size_t)graph->outputs.count ? graph->outputs.items[index] : (Output){0};
    if (name)
        *name = output.name;
    return output.value;
}

dimc_value dimc_graph_update(const dimc_graph *graph, size_t index, dimc_value *input)
{
    Update update = graph && index < (size_t)graph->updates.count ? graph->updates.items[index] : (Update){0};
    if (input)
        *input = update.input;
    return update.value;
}

const dimc_node *dimc_graph_nodes(dimc_graph *graph, size_t *count)
{
    set_count(count, 0);
    ENTER(context_of(graph), NULL);
    graph_require_supported(graph);
    Nodes order = graph_order(graph, call.arena);
    const dimc_node *nodes = COPY_ARRAY(&graph->arena, dimc_node, order.items, order.count);
    set_count(count, order.count);
    return nodes;
}

const char *dimc_node_op(dimc_node node)
{
    return node ? node->op->name : "";
}

dimc_node_kind dimc_node_kind_of(dimc_node node)
{
    Primitive primitive = node ? node->op->primitive : PRIM_NONE;
    switch (primitive) {
    case PRIM_NONE: return DIMC_NODE_COMPOSITE;
    case PRIM_INPUT: return DIMC_NODE_INPUT;
    case PRIM_CONST: return DIMC_NODE_CONSTANT;
    default:
        if (primitive_is_pointwise(primitive))
            return DIMC_NODE_POINTWISE;
        return primitive_is_reduction(primitive) ? DIMC_NODE_REDUCTION : DIMC_NODE_PRIMITIVE;
    }
}

const dimc_value *dimc_node_operands(dimc_node node, size_t *count)
{
    set_count(count, node ? node->operand_count : 0);
    return node ? node->operands : NULL;
}

const dimc_value *dimc_node_results(dimc_node node, size_t *count)
{
    set_count(count, node ? node->result_count : 0);
    return node ? node->results : NULL;
}

const dimc_dim *dimc_node_symbols(dimc_node node, size_t *count)
{
    set_count(count, node ? node->defines.count : 0);
    return node ? node->defines.items : NULL;
}

static bool has_attr(const Node *node, int index)
{
    return node->attrs[index].given || node->op->attrs[index].presence != ATTR_OPTIONAL;
}

dimc_attr dimc_node_attr_at(dimc_node node, size_t index)
{
    for (int i = 0; node && i < node->op->attr_count; i++)
        if (has_attr(node, i) && index-- == 0)
            return attr_to_host(&node->attrs[i]);
    return (dimc_attr){0};
}

dimc_attr dimc_node_attr(dimc_node node, const char *name)
{
    for (int i = 0; node && name && i < node->op->attr_count; i++)
        if (has_attr(node, i) && strcmp(node->attrs[i].name, name) == 0)
            return attr_to_host(&node->attrs[i]);
    return (dimc_attr){0};
}

dimc_node dimc_value_node(dimc_value value)
{
    return value ? value->node : NULL;
}

size_t dimc_value_id(dimc_value value)
{
    return value ? (size_t)value->id : 0;
}

const char *dimc_value_name(dimc_value value)
{
    return value ? value->name : NULL;
}

dimc_type dimc_value_type(dimc_value value)
{
    if (!value)
        return (dimc_type){DIMC_F32, 0, NULL};
    return (dimc_type){(dimc_dtype)dtype_of(value), (size_t)rank_of(value), value->type.dims};
}

const void *dimc_value_data(dimc_value value, bool *filled)
{
    if (filled)
        *filled = value && value->known.filled;
    return value ? value->known.bytes : NULL;
}

const dimc_dim *dimc_value_elements(dimc_value value, size_t *count)
{
    set_count(count, 0);
    ENTER(value ? context_of(value->graph) : NULL, NULL);
    Dims elements;
    if (dtype_is_float(dtype_of(value)) || !known_dims(value, &elements))
        return NULL;
    const Dim *kept = COPY_ARRAY(&value->graph->arena, Dim, elements.items, elements.count);
    set_count(count, elements.count);
    return kept;
}
