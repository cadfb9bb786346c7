#include "frontend/paddle/dispatch.h"

#include "frontend/paddle/attributes.h"
#include "frontend/paddle/operands.h"
#include "frontend/paddle/weights.h"

#include <string.h>

PaddleNode paddle_enter_node(Importer *importer, const json_t *op)
{
    Arena *arena = importer->arena;
    Context *context = importer->graph->context;
    Site *site = &importer->env->site;
    *site = (Site){.source = site->source};
    site->op = intern(context, program_op_name(arena, op));
    PaddleNode node = {importer->graph, importer->env, arena, .expanded_nodes = &importer->expanded_nodes,
                       .json = op};
    while (program_output(op, node.output_count))
        node.output_count++;
    if (node.output_count)
        site->value = intern(context, program_value_name(arena, program_output(op, 0)));
    node.outputs = NEW_ARRAY(arena, Item *, node.output_count);
    for (int i = 0; i < node.output_count; i++)
        node.outputs[i] = NEW(arena, Item);
    return node;
}

Tensor paddle_stored_tensor(const PaddleNode *node)
{
    Tensor type;
    if (!program_stored_type(node->env, program_output(node->json, 0), &type))
        fail_unsupported(node->env, "that is no dense tensor");
    return type;
}

void paddle_define_outputs(Importer *importer, const PaddleNode *node)
{
    for (int i = 0; i < node->output_count; i++) {
        const char *name = program_value_name(importer->arena, program_output(node->json, i));
        const Item *item = node->outputs[i];
        if (!name)
            continue;
        if (map_get_string(&importer->items, name))
            fail(importer->env, "the value %s is defined twice", name);
        map_put_string(importer->arena, &importer->items, name, item);
        if (!item->is_list && !item->lacking)
            graph_name_value(importer->graph, name, item->tensor);
    }
}

/* False if one is unknown. */
static bool look_up_inputs(const Importer *importer, PaddleNode *node)
{
    const json_t *inputs = json_object_get(node->json, "I");
    bool known = true;
    node->input_count = (int)json_array_size(inputs);
    node->inputs = NEW_ARRAY(importer->arena, Item *, node->input_count);
    for (int i = 0; i < node->input_count; i++) {
        const char *name = program_value_name(importer->arena, json_array_get(inputs, (size_t)i));
        if (!name)
            continue;
        const Item *item = node->inputs[i] = map_get_string(&importer->items, name);
        if (!item)
            fail(importer->env, "the value %s is used, but nothing defines it before", name);
        if (item->lacking)
            graph_note_unsupported(importer->graph, item->lacking);
        if (item->list.count > MAX_RANK) /* each use may build a node for each of its tensors */
            count_expansion(node->env, node->expanded_nodes, item->list.count);
        known &= item->tensor || item->is_list;
    }
    return known;
}

static Values input_tensors(const PaddleNode *node)
{
    VEC(Value) tensors = {0};
    for (int i = 0; i < node->input_count; i++) {
        const Item *item = node->inputs[i];
        for (int k = 0; item && k < (item->is_list ? item->list.count : 1); k++)
            PUSH(node->arena, &tensors, item->is_list ? item->list.items[k] : item->tensor);
    }
    return (Values){tensors.items, tensors.count};
}

static void apply_mapping(void *argument)
{
    PaddleNode *node = argument;
    Value first = node->op->map(node);
    if (first)
        paddle_set_output(node, 0, first);
    for (int i = 0; i < node->output_count; i++) {
        Item *output = node->outputs[i];
        Tensor stored;
        if (output->tensor && program_stored_type(node->env, program_output(node->json, i), &stored))
            output->tensor = Cast(output->tensor, stored.dtype);
        if (!output->tensor && !output->is_list)
            output->lacking = arena_format(node->arena, "a use of output %d of %s", i + 1, node->op->name);
    }
}

static void map_node(Importer *importer, PaddleNode *node, bool has_known_inputs)
{
    const char *name = importer->env->site.op;
    size_t length = strlen(name);
    node->op = map_get_string(&importer->ops, name);
    bool in_place = !node->op && length > 1 && name[length - 1] == '_';
    if (in_place)
        node->op = map_get_string(&importer->ops, arena_string(importer->arena, name, length - 1));
    if (node->op && !has_known_inputs)
        return;
    const char *lacking = node->op ? import_attempt(node->graph, apply_mapping, node) : name;
    if (lacking) {
        graph_note_unsupported(node->graph, lacking);
        for (int i = 0; i < node->output_count; i++)
            *node->outputs[i] = (Item){0};
    } else if (in_place) {
        paddle_write_back(node, 0, node->op->changed);
    }
}

void paddle_import_node(Importer *importer, const json_t *op)
{
    PaddleNode node = paddle_enter_node(importer, op);
    const char *name = importer->env->site.op;
    bool known = look_up_inputs(importer, &node);
    Values operands = input_tensors(&node);
    if (strcmp(name, "parameter") == 0) {
        paddle_set_output(&node, 0, paddle_weight(importer, &node));
    } else if (strcmp(name, "fetch") == 0) {
        Value output = known ? paddle_input(&node, 0) : NULL;
        paddle_set_output(&node, 0, output);
        graph_add_output(node.graph, paddle_string(&node, "name", NULL), output);
    } else {
        map_node(importer, &node, known);
    }
    int first = node.graph->source_values.count;
    paddle_define_outputs(importer, &node);
    graph_note_operands(node.graph, first, operands);
}
