#include "frontend/onnx/items.h"

#include "frontend/onnx/scope.h"
#include "ir/build/body.h"

Item item_in(Graph *body, Item item)
{
    item.tensor = item.tensor ? capture(body, item.tensor) : NULL;
    item.is_full = item.is_full ? capture(body, item.is_full) : NULL;
    return item;
}

Value item_is_full(Graph *graph, Item optional)
{
    return optional.is_full ? optional.is_full : Number(graph, BOOL, optional.kind != ITEM_ABSENT);
}

Item sequence_item(const OnnxNode *node, Sequence sequence)
{
    Importer *importer = node->scope->importer;
    Values *list = &sequence.list;
    if (list->count > MAX_LIST_LENGTH)
        sequence = sequence_packed(&sequence);
    count_expansion(node->state, list->count / ELEMENTS_A_NODE);
    *list = values_copy(importer->arena, *list);
    return (Item){.kind = ITEM_SEQUENCE, .sequence = COPY_ARRAY(importer->arena, Sequence, &sequence, 1)};
}

Item item_extended(const OnnxNode *node, Item sequence, const Sequence *more)
{
    Sequence start = sequence_in(node->graph, sequence.sequence);
    Item extended = sequence_item(node, sequence_joined(&start, more));
    extended.needs_start = sequence.needs_start;
    return extended;
}

const Sequence *item_read(const OnnxNode *node, Item sequence)
{
    if (!sequence.needs_start)
        return sequence.sequence;
    *sequence.needs_start = true;
    fail_whole(node->state, "the loop must carry the whole sequence");
}
