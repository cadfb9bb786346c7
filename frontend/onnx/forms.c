#include "frontend/onnx/forms.h"

#include "frontend/onnx/items.h"
#include "frontend/onnx/scope.h"
#include "ir/build/body.h"

bool onnx_form_widen(const OnnxNode *node, Form *form, Item item)
{
    if (item.kind == ITEM_UNKNOWN)
        fail_unsupported(node->env, "whose body is unsupported");
    bool changed = set_flag(&form->is_optional, item.kind == ITEM_ABSENT || item.is_full);
    if (item.kind != ITEM_ABSENT && form->kind == ITEM_ABSENT) {
        form->kind = item.kind;
        form->content.length = item.kind == ITEM_SEQUENCE ? item.sequence->list.count : 0;
        changed = true;
    }
    if (item.kind != ITEM_ABSENT && item.kind != form->kind)
        fail_whole(node->state, "a result of %s cannot be both a tensor and a sequence", node->op->name);
    if (item.kind == ITEM_TENSOR)
        sequence_form_sample(node->graph, &form->content, item.tensor, 0);
    if (item.kind == ITEM_SEQUENCE)
        changed |= sequence_form_widen(node->graph, &form->content, item.sequence);
    return set_flag(&form->content.is_packed, form->is_optional && form->content.length) || changed;
}

void onnx_form_flatten(const OnnxNode *node, const Form *form, Item item, ValueList *tensors)
{
    Graph *graph = node->graph;
    item = item_in(graph, item);
    if (form->kind == ITEM_ABSENT)
        return;
    if (form->kind == ITEM_SEQUENCE)
        sequence_form_flatten(
            graph, node->arena, &form->content,
            item.kind == ITEM_ABSENT ? sequence_of(graph, NO_VALUES) : *item_read(node, item), tensors);
    else
        PUSH(node->arena, tensors,
             item.tensor
                 ? item.tensor
                 : Full(graph, form->content.dtype, (Dims){form->content.dims, form->content.rank}, 0));
    if (form->is_optional)
        PUSH(node->arena, tensors, item_is_full(graph, item));
}

Item onnx_form_rebuild(const OnnxNode *node, const Form *form, const Value **next)
{
    if (form->kind == ITEM_ABSENT)
        return tensor_item(NULL);
    Item item = form->kind == ITEM_TENSOR
                    ? tensor_item(*(*next)++)
                    : sequence_item(node, sequence_form_rebuild(node->graph, &form->content, next));
    item.is_full = form->is_optional ? *(*next)++ : NULL;
    return item;
}
