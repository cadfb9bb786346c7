/* How an item passes out of a branch, or from trip to trip of a loop, where the IR has only tensors. */
#ifndef DIMC_FRONTEND_PADDLE_PASSING_H
#define DIMC_FRONTEND_PADDLE_PASSING_H

#include "frontend/common/sequence_form.h"
#include "frontend/paddle/node.h"

typedef struct Passage {
    Item first;        /* the item that it was made for; the others must be of its kind */
    SequenceForm form; /* of an array's end */
} Passage;

Passage passage_for(const PaddleNode *node, const Item *first);
/* Makes it fit an item of a block of the node. Returns whether the tensors that stand for an item changed. */
bool passage_widen(const PaddleNode *node, Passage *passage, const Item *item);
/* Adds those tensors to a list, as values of `graph`. */
void passage_flatten(const PaddleNode *node, Graph *graph, const Passage *passage, const Item *item,
                     ValueList *tensors);
/* The reverse. It takes tensors from `*next` on, and moves that on. */
Item passage_rebuild(const PaddleNode *node, Graph *graph, const Passage *passage, const Value **next);

#endif
