/* Branches and loops of the IR pass only tensors. The form of a sequence says which tensors stand for it
 * there:
 *
 *     listed    its elements
 *     packed    its rows, and its sizes along each ragged axis
 *
 * Both branches must give a sequence in one form, and so must a loop's start and its body. So a form is
 * widened until it fits them all. Lists of two lengths, for example, fit only a packed form. */
#ifndef DIMC_FRONTEND_COMMON_SEQUENCE_FORM_H
#define DIMC_FRONTEND_COMMON_SEQUENCE_FORM_H

#include "frontend/common/appended.h"

/* It starts zeroed, but for the length of the first list that it meets. */
typedef struct SequenceForm {
    bool is_packed;
    int length; /* of a listed sequence */
    bool is_ragged[MAX_RANK];
    /* The type of an element, which an empty sequence must be given. */
    bool has_sample;
    DType dtype;
    int rank;
    Dim dims[MAX_RANK];
} SequenceForm;

/* Sets the flag if that is wanted, and returns whether it changed. */
static inline bool set_flag(bool *flag, bool wanted)
{
    bool changes = wanted && !*flag;
    *flag |= wanted;
    return changes;
}

/* `graph` is the one that holds the branch or the loop, and x or the sequence may lie in a body of it. */
void sequence_form_sample(const Graph *graph, SequenceForm *form, Value x, int skipped_axes);
/* Returns whether the form's tensors changed. */
bool sequence_form_widen(const Graph *graph, SequenceForm *form, const Sequence *sequence);

/* Adds the tensors for a sequence to a list, as values of `graph`. */
void sequence_form_flatten(Graph *graph, Arena *arena, const SequenceForm *form, Sequence sequence,
                           ValueList *tensors);
/* The reverse. It takes tensors from `*next` on, and moves that on. */
Sequence sequence_form_rebuild(Graph *graph, const SequenceForm *form, const Value **next);

#endif
