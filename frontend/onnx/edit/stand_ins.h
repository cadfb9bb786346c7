/* Stand-ins for the results of nodes that dimc cannot map. Each is a further input of the graph, with the
 * type that the model declares for the result, so that the nodes behind it can be analysed too. */
#ifndef DIMC_FRONTEND_ONNX_EDIT_STAND_INS_H
#define DIMC_FRONTEND_ONNX_EDIT_STAND_INS_H

#include "frontend/onnx/schema/proto.h"
#include "ir/graph.h"

typedef struct StandIns {
    Arena *arena;
    Graph *graph;
    Map symbols; /* the text of a dim, to the symbol that was declared for it */
    /* A declared size has proved stale, as after an edit of the inputs, so none is believed. */
    bool distrusts_numbers;
} StandIns;

/* NULL unless the declaration has a shape, and an element type that dimc has. */
Value stand_in_add(StandIns *stand_ins, const char *name, const ValueInfoProto *declared);
/* Compares a declaration, which may be NULL, with the type that was inferred. */
void stand_ins_check_declaration(StandIns *stand_ins, const ValueInfoProto *declared, Type inferred);

#endif
