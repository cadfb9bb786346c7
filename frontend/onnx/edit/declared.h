/* Going on behind a node that dimc cannot map. Each of its results becomes a further input of the graph, with
 * the type that the model declares for it. */
#ifndef DIMC_FRONTEND_ONNX_EDIT_DECLARED_H
#define DIMC_FRONTEND_ONNX_EDIT_DECLARED_H

#include "frontend/onnx/schema/proto.h"
#include "ir/graph.h"

typedef struct Declarations {
    Arena *arena;
    Graph *graph;
    Map symbols; /* the text of a dim, to the symbol that was declared for it */
    /* A declared size has proved stale, as after an edit of the inputs, so none is believed. */
    bool distrusts_numbers;
} Declarations;

/* NULL unless the declaration has a shape, and an element type that dimc has. */
Value declared_result(Declarations *declarations, const char *name, const ValueInfoProto *declared);
/* Compares a declaration, which may be NULL, with the type that was inferred. */
void check_declaration(Declarations *declarations, const ValueInfoProto *declared, Type inferred);

#endif
