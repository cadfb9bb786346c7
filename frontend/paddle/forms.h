/* Branches and loops of the IR pass only tensors. A form says which tensors stand for an item there: a tensor
 * itself, or for an array those of its end (frontend/common/sequence_form.h). */
#ifndef DIMC_FRONTEND_PADDLE_FORMS_H
#define DIMC_FRONTEND_PADDLE_FORMS_H

#include "frontend/common/sequence_form.h"
#include "frontend/paddle/node.h"

typedef struct Form {
    Item first;       /* the item that it was made for; the others must be of its kind */
    SequenceForm end; /* of an array */
} Form;

Form paddle_form_for(const PaddleNode *node, const Item *first);
/* Makes it fit an item of a block of the node. Returns whether the tensors that stand for an item changed. */
bool paddle_form_widen(const PaddleNode *node, Form *form, const Item *item);
/* Adds those tensors to a list, as values of `graph`. */
void paddle_form_flatten(const PaddleNode *node, Graph *graph, const Form *form, const Item *item,
                         ValueList *tensors);
/* The reverse. It takes tensors from `*next` on, and moves that on. */
Item paddle_form_rebuild(const PaddleNode *node, Graph *graph, const Form *form, const Value **next);

#endif
