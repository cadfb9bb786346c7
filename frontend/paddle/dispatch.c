#include "frontend/paddle/dispatch.h"

#include "frontend/paddle/attributes.h"
#include "frontend/paddle/operands.h"
#include "frontend/paddle/survey.h"
#include "frontend/paddle/table.h"
#include "frontend/paddle/weights.h"

#include <string.h>

PaddleNode paddle_enter_node(Scope *scope, const json_t *op)
{
    Importer *importer = scope->importer;
    Arena *arena = importer->arena;
    Context *context = importer->graph->context;
    Site *site = &importer->env->site;
    *site = (Site){.source = site->source};
    site->op = intern(context, program_op_name(arena, op));
    PaddleNode node = {scope->graph, importer->env, arena, &importer->state, .json = op, .scope = scope};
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

void paddle_define_outputs(const PaddleNode *node)
{
    for (int i = 0; i < node->output_count; i++) {
        const char *name = program_value_name(node->arena, program_output(node->json, i));
        Item *item = node->outputs[i];
        if (!name)
            continue;
        paddle_scope_define(node->scope, name, item);
        if (!item->is_list && !item->array && !item->lacking)
            graph_name_value(node->graph, name, item->tensor);
    }
}

/* False if one is unknown. */
static bool look_up_inputs(PaddleNode *node)
{
    const json_t *inputs = json_object_get(node->json, "I");
    bool known = true;
    node->input_count = (int)json_array_size(inputs);
    node->inputs = NEW_ARRAY(node->arena, Item *, node->input_count);
    for (int i = 0; i < node->input_count; i++) {
        const char *name = program_value_name(node->arena, json_array_get(inputs, (size_t)i));
        if (!name)
            continue;
        const Item *item = node->inputs[i] = paddle_scope_find(node->scope, name);
        if (!item)
            fail_whole(node->state, "the value %s is used, but nothing defines it before", name);
        if (item->lacking)
            paddle_scope_note_lacking(node->scope, item->lacking);
        if (item->list.count > MAX_RANK) /* each use may build a node for each of its tensors */
            count_expansion(node->state, item->list.count);
        if (item->array)
            count_expansion(node->state, item->array->end.list.count / ELEMENTS_A_NODE);
        known &= item_is_known(item);
    }
    return known;
}

static Values input_tensors(const PaddleNode *node)
{
    VEC(Value) tensors = {0};
    for (int i = 0; i < node->input_count; i++) {
        const Item *item = node->inputs[i];
        for (int k = 0; item && !item->array && k < (item->is_list ? item->list.count : 1); k++)
            PUSH(node->arena, &tensors, item->is_list ? item->list.items[k] : item->tensor);
    }
    return (Values){tensors.items, tensors.count};
}

static void apply_mapping(void *argument)
{
    PaddleNode *node = argument;
    paddle_check_attributes(node);
    Value first = node->op->map(node);
    if (first)
        paddle_set_output(node, 0, first);
    for (int i = 0; i < node->output_count; i++) {
        Item *output = node->outputs[i];
        Tensor stored;
        if (output->tensor && !node->op->keeps_types &&
            program_stored_type(node->env, program_output(node->json, i), &stored))
            output->tensor = Cast(output->tensor, stored.dtype);
        if (!item_is_known(output))
            output->lacking = arena_format(node->arena, "a use of output %d of %s", i + 1, node->op->name);
    }
}

/* The survey knows all the ops in the blocks that dimc lacks, where building them stops at the first. */
static void give_up(PaddleNode *node, const char *lacking, const Survey *survey)
{
    for (int i = 0; i < survey->lacking_ops.count; i++) {
        graph_note_unsupported(node->graph, survey->lacking_ops.items[i]);
        lacking = lacking && strcmp(lacking, survey->lacking_ops.items[i]) != 0 ? lacking : NULL;
    }
    if (lacking)
        graph_note_unsupported(node->graph, lacking);
    for (int i = 0; i < node->output_count; i++)
        *node->outputs[i] = (Item){0};
    for (int i = 0; i < node->changed.count; i++)
        *node->changed.items[i] = (Item){0};
}

/* Only at the top level does the walk go on after something that dimc lacks. */
static void map_node(PaddleNode *node, bool has_known_inputs)
{
    Scope *scope = node->scope;
    Site site = node->env->site;
    bool in_place;
    node->op = paddle_find_op(scope->importer, site.op, &in_place);
    Survey survey = paddle_survey(scope, node->json);
    node->changed = (Items){survey.changed.items, survey.changed.count};
    if (!node->op)
        paddle_scope_note_lacking(scope, site.op);
    const char *lacking = NULL;
    bool is_mapped = node->op && has_known_inputs && !survey.reads_unknown;
    if (is_mapped && scope->parent)
        apply_mapping(node);
    else if (is_mapped)
        lacking = import_attempt(node->graph, apply_mapping, node);
    node->env->site = site;
    if (!is_mapped || lacking)
        give_up(node, lacking, &survey);
    else if (in_place)
        paddle_write_back(node, 0, node->op->changed);
}

static void import_fetch(PaddleNode *node, bool is_known)
{
    if (paddle_has_input(node, 0) && node->inputs[0]->array) {
        graph_note_unsupported(node->graph, "an output that is a tensor array");
        is_known = false;
    }
    Value output = is_known ? paddle_input(node, 0) : NULL;
    paddle_set_output(node, 0, output);
    graph_add_output(node->graph, paddle_string(node, "name", NULL), output);
}

void paddle_import_node(Scope *scope, const json_t *op)
{
    PaddleNode node = paddle_enter_node(scope, op);
    const char *name = node.env->site.op;
    bool known = look_up_inputs(&node);
    Values operands = input_tensors(&node);
    if (!scope->parent && strcmp(name, "parameter") == 0) {
        paddle_set_output(&node, 0, paddle_weight(scope->importer, &node));
    } else if (!scope->parent && strcmp(name, "fetch") == 0) {
        import_fetch(&node, known);
    } else {
        map_node(&node, known);
    }
    int first = node.graph->source_values.count;
    paddle_define_outputs(&node);
    graph_note_operands(node.graph, first, operands);
}

static void read_yield(Scope *scope, const json_t *op, Item *yielded, int count)
{
    PaddleNode yield = {.input_count = 0};
    if (op) {
        yield = paddle_enter_node(scope, op);
        look_up_inputs(&yield);
    }
    if (yield.input_count != count)
        fail_whole(&scope->importer->state, "the block must yield %d values, not %d", count,
                   yield.input_count);
    for (int i = 0; i < count; i++) {
        if (!yield.inputs[i])
            fail_whole(yield.state, "input number %d cannot be absent", i + 1);
        yielded[i] = *yield.inputs[i];
    }
}

/* A loop builds its block several times, so the ops count as an expansion. */
void paddle_import_block(Scope *scope, const json_t *block, Item *yielded, int count)
{
    Importer *importer = scope->importer;
    Site site = importer->env->site;
    const json_t *ops = json_object_get(block, "ops"), *op;
    count_expansion(&importer->state, (int64_t)json_array_size(ops) + 1);
    for (size_t i = 0; (op = json_array_get(ops, i)) && !program_is_yield(importer->arena, op); i++)
        paddle_import_node(scope, op);
    read_yield(scope, op, yielded, count);
    importer->env->site = site;
}
