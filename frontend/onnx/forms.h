/* Branches and loops of the IR pass only tensors. A form says which tensors stand for an item there:
 *
 *     a tensor                 itself
 *     a sequence               see frontend/common/sequence_form.h
 *     an optional              its content, or zeros if it is empty, and then whether it is full */
#ifndef DIMC_FRONTEND_ONNX_FORMS_H
#define DIMC_FRONTEND_ONNX_FORMS_H

#include "frontend/common/sequence_form.h"
#include "frontend/onnx/node.h"

/* Zeroed, it fits nothing yet. */
typedef struct Form {
    ItemKind kind; /* ITEM_ABSENT until it has met a content */
    bool is_optional;
    SequenceForm content; /* its sample is also the type of the zeros for an empty optional */
} Form;

/* Makes the form fit an item of the node's graph or of a body in it. Returns whether its tensors changed. */
bool onnx_form_widen(const OnnxNode *node, Form *form, Item item);
/* Adds the tensors for an item to a list, as values of the node's graph. */
void onnx_form_flatten(const OnnxNode *node, const Form *form, Item item, ValueList *tensors);
/* The reverse. It takes tensors from `*next` on, and moves that on. */
Item onnx_form_rebuild(const OnnxNode *node, const Form *form, const Value **next);

#endif
