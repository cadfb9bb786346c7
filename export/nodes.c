#include "export/nodes.h"

#include "export/composites.h"
#include "export/control.h"
#include "export/dims.h"
#include "export/functions.h"
#include "export/layers.h"
#include "export/primitives.h"
#include "ir/folding.h"
#include "ir/walk.h"

#include <string.h>

enum { MOST_SPELLED_OUT = 4096 }; /* elements of a filled constant; a larger one becomes an Expand */

/* What a function declares is required of its caller, and so is among the caller's constraints. */
void record_constraints(Writer *writer, const Facts *facts)
{
    Arena *arena = writer->arena;
    const char *prefix = writer->is_inner ? "dimc.inner_constraint." : CONSTRAINT_KEY;
    int first = 0, *count = writer->is_inner ? &writer->file->inner_constraints : &first;
    for (int i = 0; i < facts_count(facts); i++) {
        const Fact *fact = facts_get(facts, i);
        if (fact->kind == FACT_GIVEN || (writer->is_inner && fact->kind == FACT_DECLARED))
            continue;
        const char *const parts[][2] = {{"", pred_string(arena, fact->pred)},
                                        {".kind", fact_kind_name(fact->kind)},
                                        {".reason", fact->reason},
                                        {".op", fact->origin.op},
                                        {".value", fact->origin.value},
                                        {".graph", writer->is_inner ? writer->graph->name : NULL}};
        for (int k = 0; k < COUNT(parts); k++)
            add_key_value(arena, &writer->file->metadata,
                          arena_format(arena, "%s%d%s", prefix, *count, parts[k][0]), parts[k][1]);
        ++*count;
    }
}

/* ONNX's bool is 0 or 1, and dimc reads any other byte as true. */
static void *plain_bools(Arena *arena, const Tensor *tensor)
{
    int64_t count = tensor_count(tensor);
    uint8_t *bools = NEW_ARRAY(arena, uint8_t, count);
    for (int64_t i = 0; i < count; i++)
        bools[i] = ((const uint8_t *)tensor->data)[i] != 0;
    return bools;
}

static const char *add_initializer(Writer *writer, Value value)
{
    Tensor tensor = fold_dense_tensor(writer->arena, value);
    if (tensor.dtype == BOOL)
        tensor.data = plain_bools(writer->arena, &tensor);
    return emit_tensor(writer, claim_name(writer, value->name ? value->name : "constant"), &tensor);
}

/* A weight may be a constant several times, as when each branch of a decoder reads its bytes as u4. */
static const char *initializer_for(Writer *writer, Value value)
{
    if (!value->name || value->known.filled)
        return add_initializer(writer, value);
    Map *weights = &writer->file->weights;
    const char *key = arena_format(writer->arena, "%p %s %s", value->known.bytes,
                                   type_string(writer->arena, value->type), value->name);
    if (!map_get_string(weights, key))
        map_put_string(writer->arena, weights, key, add_initializer(writer, value));
    return map_get_string(weights, key);
}

static bool is_initializer(Value value)
{
    Tensor tensor;
    return value->node->op->primitive == PRIM_CONST && value->known.bytes &&
           type_is_static(value->type, &tensor) &&
           (!value->known.filled || tensor_count(&tensor) <= MOST_SPELLED_OUT);
}

/* NULL for a value that the model does not name. */
static const char *own_name(Writer *writer, Value value)
{
    const char *output = map_get(&writer->output_names, value);
    return output ? output : value->name ? claim_name(writer, value->name) : NULL;
}

static void declare_result(Writer *writer, Value value)
{
    if (!map_get(&writer->output_names, value))
        add_info(writer, &writer->values, writer->names[value->id], &value->type);
}

static void add_with_results(Writer *writer, const Node *node,
                             void (*emit_op)(Writer *writer, const Node *node))
{
    for (int i = 0; i < node->result_count; i++) {
        const char *name = own_name(writer, node->results[i]);
        writer->names[node->results[i]->id] = name ? name : claim_name(writer, node->op->name);
        declare_result(writer, node->results[i]);
    }
    emit_op(writer, node);
}

static void add_node(Writer *writer, const Node *node)
{
    Value value = node->results[0];
    if (dtype_is_packed(dtype_of(value)))
        need_opset(writer, 21);
    if (node->op->primitive == PRIM_INPUT)
        return;
    if (is_initializer(value)) {
        writer->names[value->id] = initializer_for(writer, value);
        return;
    }
    bool is_call = strcmp(node->op->name, "call") == 0;
    if (is_call || primitive_is_control(node->op->primitive) || onnx_has_layer(node, true)) {
        add_with_results(writer, node,
                         is_call               ? emit_function_call
                         : node->op->primitive ? emit_control
                                               : emit_layer);
        return;
    }
    const char *emitted = (node->op->primitive ? emit_primitive : emit_composite)(writer, node);
    const char *name = own_name(writer, value);
    if (name)
        rename_last_output(writer, name);
    writer->names[value->id] = name ? name : emitted;
    declare_result(writer, value);
    note_defined_symbols(writer, node, &writer->names[value->id]);
}

void emit_nodes(Writer *writer)
{
    Env *env = writer->graph->env;
    Site outer = env->site;
    note_input_symbols(writer);
    Nodes order = graph_order(writer->graph, writer->arena);
    for (int i = 0; i < order.count; i++) {
        env->site = order.items[i]->site;
        int first = writer->nodes.count;
        add_node(writer, order.items[i]);
        name_nodes(writer, first, order.items[i]->site);
    }
    env->site = outer;
}
