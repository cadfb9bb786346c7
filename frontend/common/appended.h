/* What the trips of a loop append to a sequence, collected in time that is linear in the trips.
 *
 * Each trip gives its elements as rows, and the loop joins those. Where the elements differ in size from trip
 * to trip, rows cannot be joined. A trip then gives them flat, with their sizes, and a gather after the loop
 * lays them out as the padded rows of a packed sequence (frontend/common/sequence.h).
 *
 * Most such sequences are chunks that will only be concatenated. So the loop also joins them end to end, and
 * a run computes only the form that is used. */
#ifndef DIMC_FRONTEND_COMMON_APPENDED_H
#define DIMC_FRONTEND_COMMON_APPENDED_H

#include "frontend/common/sequence.h"

typedef VEC(Value) ValueList;

typedef struct Appended {
    bool is_nothing, is_flat, has_end_to_end;
    int rank;           /* of an element */
    Dim dims[MAX_RANK]; /* NULL for an axis that differs between elements */
} Appended;

/* Adds the tensors that a trip gives for `part` to a list. `body` is that of a loop in `graph`. */
Appended appended_flatten(const Graph *graph, Arena *arena, Graph *body, const Sequence *part,
                          ValueList *tensors);
/* The reverse, after the loop. It takes the joined tensors from `*next` on, and moves that on. */
Sequence appended_rebuild(Graph *graph, const Appended *appended, const Value **next);

#endif
