/* What the names of an ONNX graph stand for, and the names that its values get in dimc. */
#ifndef DIMC_FRONTEND_ONNX_SCOPE_H
#define DIMC_FRONTEND_ONNX_SCOPE_H

#include "frontend/onnx/node.h"

/* The names that are visible in one graph, or in one use of a body or a function. */
typedef struct Scope {
    Importer *importer;
    Graph *graph; /* that its nodes are built in */
    Arena *arena;
    const struct Scope *outer; /* whose names it sees too */
    Map items;
    const char *prefix; /* of its values' names in dimc: "y/2/" in trip 2 of the loop that gives y */
    int depth;          /* of bodies and functions */
    int nesting;        /* of the branches and loops that were built for them */
    double start, step; /* where its current node lies in the file, from 0 to 1, and how far to the next */
    OpsetProto *const *opsets;
    size_t opset_count;
    const GraphProto *proto; /* NULL in a function */
    const OnnxNode *call;    /* inside a function, for references to its attributes */
    const FunctionProto *function;
} Scope;

void scope_define(Scope *scope, const char *name, Item item);
/* The same for a value that the model computes or stores, which reports then list under its name. */
void scope_define_source(Scope *scope, const char *name, Item item);
Item scope_look_up(const Scope *scope, const char *name); /* as the scope's graph sees it */
void scope_set_site(const Scope *scope, const char *node, const char *op, const char *value);
void scope_extend_prefix(Scope *scope, const OnnxNode *node, const char *suffix);
const char *onnx_first_output(const NodeProto *node); /* or "" */

#endif
