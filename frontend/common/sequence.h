/* Sequences of tensors, as ONNX has them. The IR has no such type, so a sequence is held in one of two ways.
 *
 * A listed sequence has a constant length, and is just its values. A packed one is a tensor with a row for
 * each element. Where the elements may differ along an axis, the rows are padded, and a vector holds their
 * true sizes:
 *
 *     elements   f32[2, 4]  f32[5, 4]  f32[1, 4]
 *     rows       f32[3, 5, 4]
 *     sizes      [2, 5, 1] for axis 0, and none for axis 1
 *
 * A sequence is packed only when it must be: where its length or a position is not constant. */
#ifndef DIMC_FRONTEND_COMMON_SEQUENCE_H
#define DIMC_FRONTEND_COMMON_SEQUENCE_H

#include "ir/build/idioms.h"

typedef struct Sequence {
    Graph *graph; /* of its values */
    Values list;
    Value rows; /* NULL if it is listed */
    Value sizes[MAX_RANK];
    /* Optional where just one axis has `sizes`: the elements concatenated along it, with that axis first. */
    Value end_to_end;
} Sequence;

static inline Sequence sequence_of(Graph *graph, Values list)
{
    return (Sequence){.graph = graph, .list = list};
}

static inline bool sequence_is_empty_list(const Sequence *sequence)
{
    return !sequence->rows && !sequence->list.count;
}

Dim sequence_length(const Sequence *sequence);
Sequence sequence_packed(const Sequence *sequence);          /* it must not be an empty list */
Sequence sequence_in(Graph *body, const Sequence *sequence); /* as a body sees a sequence around it */
Value sequence_sizes(const Sequence *packed, int axis);      /* also where they are all the same */
Value greatest_size(Value sizes);                            /* 0 of none */

Sequence sequence_joined(const Sequence *first, const Sequence *second);
/* A listed sequence with `removed` elements from `at` on replaced by `inserted`. */
Sequence sequence_spliced(const Sequence *listed, int at, int removed, Values inserted);
Sequence sequence_without(const Sequence *packed, Value position); /* which counts from 0 */
Sequence sequence_picked(const Sequence *packed, Value positions);
Value sequence_element(const Sequence *packed, Value position);
Value sequence_concatenated(const Sequence *sequence, int64_t axis, bool on_new_axis);

/* The parts of x along an axis: of the size `part` but for a shorter last one, or of the given sizes. */
Sequence sequence_of_chunks(Value x, int axis, Dim part);
Sequence sequence_of_parts(Value x, int axis, Value sizes);

#endif
