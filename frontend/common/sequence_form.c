#include "frontend/common/sequence_form.h"

#include "frontend/common/importing.h"
#include "ir/build/body.h"

/* Takes the type of an element from the first one that the form meets. An empty sequence is packed with those
 * sizes. They never change a result, but if the later elements have them too, the sequence need not be
 * ragged. */
void sequence_form_sample(const Graph *graph, SequenceForm *form, Value x, int skipped_axes)
{
    if (form->has_sample)
        return;
    form->has_sample = true;
    form->dtype = dtype_of(x);
    form->rank = rank_of(x) - skipped_axes;
    for (int axis = 0; axis < form->rank; axis++) {
        Dim dim = dim_of(x, axis + skipped_axes);
        form->dims[axis] = graph_has_symbols_of(graph, dim) ? dim : dim_const(graph, 0);
    }
}

/* A list may have elements of differing sizes. They count once the form is packed. */
static bool widen_by_list(const Graph *graph, SequenceForm *form, Values list)
{
    bool changed = false;
    for (int i = 0; i < list.count; i++) {
        Value x = list.items[i], first = list.items[0];
        sequence_form_sample(graph, form, x, 0);
        for (int axis = 0; axis < MIN(rank_of(x), rank_of(first)); axis++)
            changed |= set_flag(&form->is_ragged[axis],
                                !facts_equal(x->graph->facts, dim_of(x, axis), dim_of(first, axis)));
    }
    return changed && form->is_packed;
}

bool sequence_form_widen(const Graph *graph, SequenceForm *form, const Sequence *sequence)
{
    bool changed = set_flag(&form->is_packed, sequence->rows || sequence->list.count != form->length);
    if (!sequence->rows)
        return widen_by_list(graph, form, sequence->list) || changed;
    sequence_form_sample(graph, form, sequence->rows, 1);
    for (int axis = 0; axis < MAX_RANK; axis++)
        changed |= set_flag(&form->is_ragged[axis], sequence->sizes[axis] != NULL);
    return changed;
}

void sequence_form_flatten(Graph *graph, Arena *arena, const SequenceForm *form, Sequence sequence,
                           ValueList *tensors)
{
    if (form->is_packed && sequence_is_empty_list(&sequence)) {
        Dims shape = dims_join(graph, DIMS(dim_const(graph, 0)), (Dims){form->dims, form->rank});
        sequence = (Sequence){.graph = graph, .rows = Full(graph, form->dtype, shape, 0)};
    } else if (form->is_packed) {
        sequence = sequence_packed(&sequence);
    }
    sequence = sequence_in(graph, &sequence);
    for (int i = 0; i < sequence.list.count; i++)
        PUSH(arena, tensors, sequence.list.items[i]);
    if (!form->is_packed)
        return;
    if (rank_of(sequence.rows) != form->rank + 1)
        fail_unsupported(graph->env, "with tensors of ranks %d and %d in one sequence", form->rank,
                         rank_of(sequence.rows) - 1);
    PUSH(arena, tensors, sequence.rows);
    for (int axis = 0; axis < form->rank; axis++)
        if (form->is_ragged[axis])
            PUSH(arena, tensors, sequence_sizes(&sequence, axis));
}

Sequence sequence_form_rebuild(Graph *graph, const SequenceForm *form, const Value **next)
{
    Sequence sequence = sequence_of(graph, (Values){*next, form->is_packed ? 0 : form->length});
    *next += sequence.list.count;
    if (form->is_packed)
        sequence.rows = *(*next)++;
    for (int axis = 0; form->is_packed && axis < form->rank; axis++)
        if (form->is_ragged[axis])
            sequence.sizes[axis] = *(*next)++;
    return sequence;
}
