#include "frontend/paddle/forms.h"

#include "ir/build/body.h"

static void check_kind(const PaddleNode *node, const Item *first, const Item *item)
{
    if (item->is_list)
        fail_unsupported(node->env, "that passes a list of tensors");
    if (!item->array != !first->array)
        fail(node->env, "a value of %s must be a tensor on every path, or else an array on every path",
             node->op->name);
}

Form paddle_form_for(const PaddleNode *node, const Item *first)
{
    Form form = {*first, .end.length = first->array ? first->array->end.list.count : 0};
    paddle_form_widen(node, &form, first);
    return form;
}

bool paddle_form_widen(const PaddleNode *node, Form *form, const Item *item)
{
    check_kind(node, &form->first, item);
    if (!item->array)
        return false;
    array_need_same_start(node->graph, form->first.array, item->array);
    return sequence_form_widen(node->graph, &form->end, &item->array->end);
}

void paddle_form_flatten(const PaddleNode *node, Graph *graph, const Form *form, const Item *item,
                         ValueList *tensors)
{
    if (item->array)
        sequence_form_flatten(graph, node->arena, &form->end, item->array->end, tensors);
    else
        PUSH(node->arena, tensors, capture(graph, item->tensor));
}

Item paddle_form_rebuild(const PaddleNode *node, Graph *graph, const Form *form, const Value **next)
{
    const Item *first = &form->first;
    if (first->array)
        return (Item){.array = array_with_end(node->arena, first->array,
                                              sequence_form_rebuild(graph, &form->end, next))};
    return (Item){.tensor = *(*next)++};
}
