#include "frontend/paddle/passing.h"

#include "ir/build/body.h"

static void check_kind(const PaddleNode *node, const Item *first, const Item *item)
{
    if (item->is_list)
        fail_unsupported(node->env, "that passes a list of tensors");
    if (!item->array != !first->array)
        fail(node->env, "a value of %s must be a tensor on every path, or else an array on every path",
             node->op->name);
}

Passage passage_for(const PaddleNode *node, const Item *first)
{
    Passage passage = {*first, .form.length = first->array ? first->array->end.list.count : 0};
    passage_widen(node, &passage, first);
    return passage;
}

bool passage_widen(const PaddleNode *node, Passage *passage, const Item *item)
{
    check_kind(node, &passage->first, item);
    if (!item->array)
        return false;
    array_need_same_start(node->graph, passage->first.array, item->array);
    return sequence_form_widen(node->graph, &passage->form, &item->array->end);
}

void passage_flatten(const PaddleNode *node, Graph *graph, const Passage *passage, const Item *item,
                     ValueList *tensors)
{
    if (item->array)
        sequence_form_flatten(graph, node->arena, &passage->form, item->array->end, tensors);
    else
        PUSH(node->arena, tensors, capture(graph, item->tensor));
}

Item passage_rebuild(const PaddleNode *node, Graph *graph, const Passage *passage, const Value **next)
{
    const Item *first = &passage->first;
    if (first->array)
        return (Item){.array = array_with_end(node->arena, first->array,
                                              sequence_form_rebuild(graph, &passage->form, next))};
    return (Item){.tensor = *(*next)++};
}
