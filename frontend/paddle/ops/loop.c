/* Paddle's `while`. Its inputs are the condition and the carried values. Its block takes the latter, and
 * yields both anew. The outer items that the block changes in place are carried too. */
#include "ir/build/loop.h"

#include "frontend/common/conditions.h"
#include "frontend/paddle/dispatch.h"
#include "frontend/paddle/forms.h"
#include "frontend/paddle/mapping.h"
#include "ir/control.h"

/* How much of an item the loop carries. An array starts with the least, and gets more if its body needs that.
 * With the first two, the loop also carries the length, and collects what each trip appends. */
typedef enum Carried { CARRIES_NO_ELEMENT, CARRIES_LAST_ELEMENT, CARRIES_ALL } Carried;

/* An item that goes from trip to trip. */
typedef struct Variable {
    Item item; /* before the loop */
    Carried carried;
    bool needs_more;
    Form form;         /* if it carries all */
    Appended appended; /* if not */
} Variable;

typedef struct Looping {
    PaddleNode *node;
    Variable *variables; /* for the node's outputs, and then for the items that it changes */
    int variable_count;
    Values initial;
    bool is_widened; /* the body was abandoned, since a form was too narrow */
} Looping;

/* The loop follows the sizes of what it carries, so a length is the shape of an empty tensor. */
static Value length_tensor(Graph *graph, const TensorArray *array)
{
    return Full(graph, BOOL, DIMS(array_length(array), dim_const(graph, 0)), 0);
}

static void flatten_variable(const Looping *looping, Graph *graph, const Variable *variable, const Item *item,
                             ValueList *tensors)
{
    const PaddleNode *node = looping->node;
    if (variable->carried == CARRIES_ALL) {
        paddle_form_flatten(node, graph, &variable->form, item, tensors);
        return;
    }
    Values list = item->array->end.list;
    PUSH(node->arena, tensors, length_tensor(graph, item->array));
    if (variable->carried == CARRIES_LAST_ELEMENT)
        PUSH(node->arena, tensors, capture(graph, list.items[list.count - 1]));
}

static Item item_in_trip(const Looping *looping, Graph *body, Variable *variable, const Value **next)
{
    if (variable->carried == CARRIES_ALL)
        return paddle_form_rebuild(looping->node, body, &variable->form, next);
    Dim length = dim_of(*(*next)++, 0);
    Values last = {*next, variable->carried == CARRIES_LAST_ELEMENT};
    *next += last.count;
    TensorArray array = {.hidden = dim_add_int(length, -last.count), .needs_more = &variable->needs_more};
    return (Item){.array = array_with_end(looping->node->arena, &array, sequence_of(body, last))};
}

/* What a trip has appended to the array `before`. It must have done nothing else. */
static Sequence appended_by_trip(Variable *variable, const Item *before, const Item *after)
{
    Values kept = before->array->end.list;
    Graph *body = before->array->end.graph;
    bool only_grew = after->array && after->array->needs_more == &variable->needs_more;
    if (only_grew && kept.count)
        only_grew = after->array->end.list.count && after->array->end.list.items[0] == kept.items[0];
    if (!only_grew)
        array_ask_for_more(body->env, before->array);
    Sequence end = after->array->end;
    return kept.count ? sequence_of(body, (Values){end.list.items + 1, end.list.count - 1}) : end;
}

/* Gives the condition and then the variables' items, as they are after a trip. */
static Item *import_trip(const Looping *looping, Graph *body, const Item *before)
{
    const PaddleNode *node = looping->node;
    const json_t *block = program_block(node->json, 0);
    Scope *scope = paddle_scope_inside(node->scope, body);
    for (int i = 0; i < node->output_count; i++)
        paddle_scope_define(scope, program_argument_name(node->arena, block, i),
                            COPY_ARRAY(node->arena, Item, &before[i], 1));
    for (int i = 0; i < node->changed.count; i++)
        map_put(node->arena, &scope->copies, node->changed.items[i],
                COPY_ARRAY(node->arena, Item, &before[node->output_count + i], 1));
    Item *after = NEW_ARRAY(node->arena, Item, looping->variable_count + 1);
    paddle_import_block(scope, block, after, node->output_count + 1);
    for (int i = 0; i < node->changed.count; i++)
        after[node->output_count + 1 + i] = *paddle_scope_copy(scope, node->changed.items[i]);
    if (!after->tensor)
        fail(node->env, "the block of while must yield a condition first");
    return after;
}

static void check_ranks_stay(const Looping *looping, const ValueList *carried)
{
    const PaddleNode *node = looping->node;
    for (int i = 0; i < carried->count; i++) {
        Type before = looping->initial.items[i]->type, after = carried->items[i]->type;
        if (before.rank != after.rank)
            fail_unsupported(node->env, "that changes the rank of a carried value, from %.200s to %.200s",
                             type_string(node->arena, before), type_string(node->arena, after));
    }
}

static Trip build_trip(void *user, Graph *body, Dim number, Values parameters)
{
    (void)number;
    Looping *looping = user;
    const PaddleNode *node = looping->node;
    Item *before = NEW_ARRAY(node->arena, Item, looping->variable_count);
    for (int i = 0; i < looping->variable_count; i++)
        before[i] = item_in_trip(looping, body, &looping->variables[i], &parameters.items);
    const Item *condition = import_trip(looping, body, before), *after = condition + 1;
    ValueList carried = {0}, collected = {0};
    for (int i = 0; i < looping->variable_count; i++) {
        Variable *variable = &looping->variables[i];
        if (variable->carried == CARRIES_ALL) {
            looping->is_widened |= paddle_form_widen(node, &variable->form, &after[i]);
        } else {
            Sequence more = appended_by_trip(variable, &before[i], &after[i]);
            variable->appended = appended_flatten(node->graph, node->arena, body, &more, &collected);
        }
    }
    if (looping->is_widened)
        fail_as(node->env, STATUS_UNSUPPORTED, "the loop must carry an array in another form");
    for (int i = 0; i < looping->variable_count; i++)
        flatten_variable(looping, body, &looping->variables[i], &after[i], &carried);
    check_ranks_stay(looping, &carried);
    return (Trip){as_condition(condition->tensor),
                  {carried.items, carried.count},
                  {collected.items, collected.count},
                  collected.count};
}

static Item item_after_loop(const PaddleNode *node, const Variable *variable, const Value **carried,
                            const Value **collected)
{
    if (variable->carried == CARRIES_ALL)
        return paddle_form_rebuild(node, node->graph, &variable->form, carried);
    *carried += variable->carried == CARRIES_LAST_ELEMENT ? 2 : 1;
    Sequence start = sequence_in(node->graph, &variable->item.array->end);
    Sequence more = appended_rebuild(node->graph, &variable->appended, collected);
    return (Item){.array = array_with_end(node->arena, variable->item.array, sequence_joined(&start, &more))};
}

static void add_loop(void *argument)
{
    Looping *looping = argument;
    PaddleNode *node = looping->node;
    ValueList initial = {0};
    for (int i = 0; i < looping->variable_count; i++)
        flatten_variable(looping, node->graph, &looping->variables[i], &looping->variables[i].item, &initial);
    looping->initial = (Values){initial.items, initial.count};
    LoopRule rule = {build_trip, looping, .condition = as_condition(paddle_input(node, 0)),
                     .initial = looping->initial,
                     .memory = loop_memory_of(node->state, node->json, node->scope->nesting)};
    const Value *carried = build_loop(node->graph, &rule).items, *collected = carried + initial.count;
    Item *results = NEW_ARRAY(node->arena, Item, looping->variable_count);
    for (int i = 0; i < looping->variable_count; i++)
        results[i] = item_after_loop(node, &looping->variables[i], &carried, &collected);
    paddle_set_results(node, results);
}

/* Whether the body was abandoned because a variable must change. If so, it now has. */
static bool adapt_variables(Looping *looping)
{
    bool changed = looping->is_widened;
    looping->is_widened = false;
    for (Variable *variable = looping->variables; variable < looping->variables + looping->variable_count;
         variable++) {
        if (!variable->needs_more)
            continue;
        bool has_last = variable->carried == CARRIES_NO_ELEMENT && variable->item.array->end.list.count;
        variable->carried = has_last ? CARRIES_LAST_ELEMENT : CARRIES_ALL;
        variable->needs_more = false;
        changed = true;
    }
    return changed;
}

static Looping looping_of(PaddleNode *node)
{
    if (!program_block(node->json, 0) || node->input_count != node->output_count + 1)
        fail(node->env, "while needs a block, a condition, and an input for each output");
    Looping looping = {node, .variable_count = node->output_count + node->changed.count};
    looping.variables = NEW_ARRAY(node->arena, Variable, looping.variable_count);
    for (int i = 0; i < looping.variable_count; i++) {
        const Item *item =
            i < node->output_count ? node->inputs[i + 1] : node->changed.items[i - node->output_count];
        if (!item)
            fail(node->env, "input number %d cannot be absent", i + 2);
        looping.variables[i] = (Variable){*item, item->array ? CARRIES_NO_ELEMENT : CARRIES_ALL,
                                          .form = paddle_form_for(node, item)};
    }
    return looping;
}

static void skip_loop(const Looping *looping)
{
    Item *results = NEW_ARRAY(looping->node->arena, Item, looping->variable_count);
    for (int i = 0; i < looping->variable_count; i++)
        results[i] = looping->variables[i].item;
    paddle_set_results(looping->node, results);
}

static Value map_while(PaddleNode *node)
{
    Looping looping = looping_of(node);
    Site site = node->env->site;
    if (condition_truth(as_condition(paddle_input(node, 0))) == TRUTH_FALSE) {
        skip_loop(&looping);
        return NULL;
    }
    check_nesting(node->state, node->scope->nesting);
    while (!protect(node->env, add_loop, &looping)) {
        if (!adapt_variables(&looping))
            fail_raise(node->env);
        node->env->site = site;
    }
    return NULL;
}

const PaddleOp paddle_loop_ops[] = {
    {"while", .map = map_while, .keeps_types = true},
    {.name = NULL},
};
