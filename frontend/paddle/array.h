/* Paddle's tensor arrays, which hold the Python lists that a branch or a loop changes.
 *
 * An array is a sequence (frontend/common/sequence.h). To carry that through a loop would copy it on each
 * trip. So a loop's body first gets only its end, and the length of the rest:
 *
 *     the array     a b c d
 *     in the body   hidden = 3, end = [d]
 *
 * That is enough to append, and to read the last element. An op that needs more sets `needs_more` and fails,
 * and the loop builds its body again (frontend/paddle/ops/loop.c). */
#ifndef DIMC_FRONTEND_PADDLE_ARRAY_H
#define DIMC_FRONTEND_PADDLE_ARRAY_H

#include "frontend/common/sequence.h"

typedef struct TensorArray {
    Sequence end;
    Dim hidden;
    bool *needs_more; /* NULL if `end` is the whole array */
} TensorArray;

const TensorArray *array_new(Arena *arena, Sequence whole);
const TensorArray *array_with_end(Arena *arena, const TensorArray *array, Sequence end); /* the rest stays */
Dim array_length(const TensorArray *array);
_Noreturn void array_ask_for_more(Env *env, const TensorArray *array); /* of one that is not whole */
Sequence array_whole(Graph *graph, const TensorArray *array);          /* as values of `graph` */
/* That both hide the same elements, so that a branch or a loop can pass just their ends. */
void array_need_same_start(Graph *graph, const TensorArray *a, const TensorArray *b);

#endif
