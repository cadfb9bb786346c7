#include "frontend/onnx/forms.h"

#include "frontend/onnx/items.h"
#include "frontend/onnx/scope.h"
#include "ir/build/body.h"

static bool set_flag(bool *flag, bool wanted)
{
    bool changes = wanted && !*flag;
    *flag |= wanted;
    return changes;
}

/* The sample's sizes never change a result. But where they are those of the later elements, a sequence that
 * starts empty need not be ragged. */
static void take_sample(const OnnxNode *node, Form *form, Value x, int skipped_axes)
{
    if (form->has_sample)
        return;
    form->has_sample = true;
    form->dtype = dtype_of(x);
    form->rank = rank_of(x) - skipped_axes;
    for (int axis = 0; axis < form->rank; axis++) {
        Dim dim = dim_of(x, axis + skipped_axes);
        form->dims[axis] = graph_has_symbols_of(node->graph, dim) ? dim : dim_const(node->graph, 0);
    }
}

/* A list may have elements of differing sizes. They count once the form is packed. */
static bool widen_by_list(const OnnxNode *node, Form *form, Values list)
{
    bool changed = false;
    for (int i = 0; i < list.count; i++) {
        Value x = list.items[i], first = list.items[0];
        take_sample(node, form, x, 0);
        for (int axis = 0; axis < MIN(rank_of(x), rank_of(first)); axis++)
            changed |= set_flag(&form->is_ragged[axis],
                                !facts_equal(x->graph->facts, dim_of(x, axis), dim_of(first, axis)));
    }
    return changed && form->is_packed;
}

static bool widen_by_sequence(const OnnxNode *node, Form *form, const Sequence *sequence)
{
    bool changed = set_flag(&form->is_packed, sequence->rows || sequence->list.count != form->length);
    if (!sequence->rows)
        return widen_by_list(node, form, sequence->list) || changed;
    take_sample(node, form, sequence->rows, 1);
    for (int axis = 0; axis < MAX_RANK; axis++)
        changed |= set_flag(&form->is_ragged[axis], sequence->sizes[axis] != NULL);
    return changed;
}

bool form_widen(const OnnxNode *node, Form *form, Item item)
{
    if (item.kind == ITEM_UNKNOWN)
        fail_unsupported(node->env, "whose body is unsupported");
    bool changed = set_flag(&form->is_optional, item.kind == ITEM_ABSENT || item.is_full);
    if (item.kind != ITEM_ABSENT && form->kind == ITEM_ABSENT) {
        form->kind = item.kind;
        form->length = item.kind == ITEM_SEQUENCE ? item.sequence->list.count : 0;
        changed = true;
    }
    if (item.kind != ITEM_ABSENT && item.kind != form->kind)
        onnx_fail_whole(node->scope->importer, "a result of %s cannot be both a tensor and a sequence",
                        node->op->name);
    if (item.kind == ITEM_TENSOR)
        take_sample(node, form, item.tensor, 0);
    if (item.kind == ITEM_SEQUENCE)
        changed |= widen_by_sequence(node, form, item.sequence);
    return set_flag(&form->is_packed, form->is_optional && form->length) || changed;
}

static void flatten_sequence(const OnnxNode *node, const Form *form, Item item, ValueList *tensors)
{
    Graph *graph = node->graph;
    Sequence sequence = item.kind == ITEM_ABSENT ? sequence_of(graph, NO_VALUES) : *item_read(node, item);
    if (form->is_packed && sequence_is_empty_list(&sequence)) {
        Dims shape = dims_join(graph, DIMS(dim_const(graph, 0)), (Dims){form->dims, form->rank});
        sequence = (Sequence){.graph = graph, .rows = Full(graph, form->dtype, shape, 0)};
    } else if (form->is_packed) {
        sequence = sequence_packed(&sequence);
    }
    sequence = sequence_in(graph, &sequence);
    for (int i = 0; i < sequence.list.count; i++)
        PUSH(node->arena, tensors, sequence.list.items[i]);
    if (!form->is_packed)
        return;
    if (rank_of(sequence.rows) != form->rank + 1)
        fail_unsupported(node->env, "with tensors of ranks %d and %d in one sequence", form->rank,
                         rank_of(sequence.rows) - 1);
    PUSH(node->arena, tensors, sequence.rows);
    for (int axis = 0; axis < form->rank; axis++)
        if (form->is_ragged[axis])
            PUSH(node->arena, tensors, sequence_sizes(&sequence, axis));
}

void form_flatten(const OnnxNode *node, const Form *form, Item item, ValueList *tensors)
{
    Graph *graph = node->graph;
    item = item_in(graph, item);
    if (form->kind == ITEM_ABSENT)
        return;
    if (form->kind == ITEM_SEQUENCE)
        flatten_sequence(node, form, item, tensors);
    else
        PUSH(node->arena, tensors,
             item.tensor ? item.tensor : Full(graph, form->dtype, (Dims){form->dims, form->rank}, 0));
    if (form->is_optional)
        PUSH(node->arena, tensors, item_is_full(graph, item));
}

static Item rebuild_sequence(const OnnxNode *node, const Form *form, const Value **next)
{
    Sequence sequence = sequence_of(node->graph, (Values){*next, form->is_packed ? 0 : form->length});
    *next += sequence.list.count;
    if (form->is_packed)
        sequence.rows = *(*next)++;
    for (int axis = 0; form->is_packed && axis < form->rank; axis++)
        if (form->is_ragged[axis])
            sequence.sizes[axis] = *(*next)++;
    return sequence_item(node, sequence);
}

Item form_rebuild(const OnnxNode *node, const Form *form, const Value **next)
{
    if (form->kind == ITEM_ABSENT)
        return tensor_item(NULL);
    Item item = form->kind == ITEM_TENSOR ? tensor_item(*(*next)++) : rebuild_sequence(node, form, next);
    item.is_full = form->is_optional ? *(*next)++ : NULL;
    return item;
}
