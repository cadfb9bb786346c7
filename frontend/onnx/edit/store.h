/* Writes the edits of a document into the messages of its model. */
#ifndef DIMC_FRONTEND_ONNX_EDIT_STORE_H
#define DIMC_FRONTEND_ONNX_EDIT_STORE_H

#include "frontend/onnx/edit/document.h"

/* Each value that has a type is declared with it, and any other keeps its declaration. An input keeps it too,
 * unless it is retyped. */
void document_store(Document *document);

#endif
