/* An ONNX node as its mapping sees it, and the entry of the table that names that mapping. */
#ifndef DIMC_FRONTEND_ONNX_NODE_H
#define DIMC_FRONTEND_ONNX_NODE_H

#include "frontend/onnx/importer.h"
#include "ir/build/shorthands.h"

typedef struct OnnxNode OnnxNode;

typedef struct OnnxOp {
    const char *name; /* NULL ends an array; outside the default domain, "com.microsoft.Gelu" */
    /* One of these two. */
    Value (*map)(OnnxNode *node);     /* gives the only output */
    void (*map_many)(OnnxNode *node); /* calls `onnx_set_output` for each output that is wanted */
    /* For a function that serves several ops. */
    const char *core;    /* the name of the op of dimc that it builds */
    int variant;         /* any other number, such as a Primitive */
    int axes_input;      /* if not 0, the input with axes that a run may give (frontend/onnx/axes.h) */
    bool inserts_axes;   /* they count in the result */
    int since;           /* if not 0, older opsets have another form of the op, which is unsupported */
    const char *ignored; /* attributes that may stay unread, with spaces between them */
} OnnxOp;

/* What the mapping of a node has dealt with, a flag for each. Anything else would be silently ignored. */
typedef struct Handled {
    bool *inputs, *attributes, *outputs;
} Handled;

struct OnnxNode {
    Graph *graph;
    Env *env;
    Arena *arena; /* lasts until the node is mapped */
    ImportState *state;
    const OnnxOp *op;
    int opset;                     /* of the op's domain */
    int input_count, output_count; /* absent ones included */
    /* The importer's own. */
    struct Scope *scope;
    const NodeProto *proto;
    Item *inputs, *outputs;
    const Handled *handled;
};

#endif
