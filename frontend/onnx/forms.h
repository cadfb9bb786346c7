/* Branches and loops of the IR pass only tensors. A form says which tensors stand for an item there:
 *
 *     a tensor                 itself
 *     a listed sequence        its elements
 *     a packed sequence        its rows, and its sizes along each ragged axis
 *     an optional              its content, or zeros if it is empty, and then whether it is full
 *
 * Both branches of an If must give a result in one form, and so must a loop's start and its body. So a form
 * is widened until it fits them all. Lists of two lengths, for example, fit only a packed form. */
#ifndef DIMC_FRONTEND_ONNX_FORMS_H
#define DIMC_FRONTEND_ONNX_FORMS_H

#include "frontend/common/appended.h"
#include "frontend/onnx/node.h"

/* Zeroed, it fits nothing yet. */
typedef struct Form {
    ItemKind kind; /* ITEM_ABSENT until it has met a content */
    bool is_optional, is_packed;
    int length; /* of a listed sequence */
    bool is_ragged[MAX_RANK];
    /* The type of the zeros for an empty optional, and of the elements of an empty sequence. */
    bool has_sample;
    DType dtype;
    int rank;
    Dim dims[MAX_RANK];
} Form;

/* Makes the form fit an item of the node's graph or of a body in it. Returns whether its tensors changed. */
bool form_widen(const OnnxNode *node, Form *form, Item item);
/* Adds the tensors for an item to a list, as values of the node's graph. */
void form_flatten(const OnnxNode *node, const Form *form, Item item, ValueList *tensors);
/* The reverse. It takes tensors from `*next` on, and moves that on. */
Item form_rebuild(const OnnxNode *node, const Form *form, const Value **next);

#endif
