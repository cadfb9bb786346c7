/* Gives the values of a document their types, and their elements where those are known, by watching the
 * importer build the model.
 *
 * What it finds must hold for every run that the model allows, since edits rely on it. So a node that would
 * need an assumption counts as unknown, and nothing is recorded inside a loop. Behind an unknown node the
 * import goes on from the types that the model declares, if it declares any. */
#ifndef DIMC_FRONTEND_ONNX_EDIT_ANALYSIS_H
#define DIMC_FRONTEND_ONNX_EDIT_ANALYSIS_H

#include "frontend/common/load.h"
#include "frontend/onnx/edit/document.h"

typedef struct Analysis {
    Graph *graph;  /* as from `graph_begin`; the document's constants lie in it */
    Map thawed;    /* the address of a node's input name, to the Value that `--dynamic` has put there */
    Map pads_same; /* the NodeProtos that it has given "same" padding */
    const char *unwritable; /* something that it has changed and that a document cannot hold, or NULL */
} Analysis;

/* With `computes`, it also computes the large constants that are worth storing. */
Analysis document_analyse(Document *document, Context *context, const ModelFile *file, LoadOptions options,
                          bool computes);

#endif
