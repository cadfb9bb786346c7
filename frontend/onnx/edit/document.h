/* An ONNX model as something to edit. dimc's own graph has dimc's ops, so a model that went through it comes
 * back in other words. A document keeps the file's own messages, and only adds the links between them:
 *
 *     DocGraph ──nodes──▶ DocNode ──inputs, outputs──▶ DocValue ──producer──▶ DocNode
 *                            └──bodies──▶ DocGraph
 *
 * Edits change the links. store.h then writes them into the messages, and all that it does not know,
 * from doc strings to the attributes of unknown ops, stays as it was.
 *
 *     analysis.h   runs the importer over the model, which gives values their types and their elements
 *     store.h      writes the edits back
 *     ../tidy/     `dimc tidy`, `--from` and `--to` */
#ifndef DIMC_FRONTEND_ONNX_EDIT_DOCUMENT_H
#define DIMC_FRONTEND_ONNX_EDIT_DOCUMENT_H

#include "frontend/onnx/schema/messages.h"
#include "ir/graph.h"

typedef struct DocGraph DocGraph;
typedef struct DocNode DocNode;

typedef struct DocValue {
    const char *name;
    DocGraph *graph;
    DocNode *producer;        /* NULL for an input or a weight */
    TensorProto *initializer; /* of a weight */
    SparseTensorProto *sparse;
    ValueInfoProto *declared; /* or NULL */
    bool is_input, is_output;
    bool is_retyped;              /* an input whose type an option has changed */
    bool is_new;                  /* its name was made up, and may give way to one of the model's */
    int uses;                     /* exact after `document_sweep`, and never too low */
    struct DocValue *replacement; /* which its users get instead */
    /* What the analysis found. */
    bool has_type, is_constant;
    bool counts_up; /* its elements are 0, 1, 2, ... in row-major order */
    Type type;
    const Dim *elements; /* of a small integer tensor that holds sizes */
    Tensor tensor;       /* of a constant */
    Truth is_uniform;    /* whether a constant's elements are all equal; unknown until an edit asks */
    Value analysed;      /* if it lies in the main graph of the analysis */
} DocValue;

typedef VEC(DocValue *) DocValues;

#define DOC_VALUES(...) ((DocValues){(DocValue *[]){__VA_ARGS__}, COUNT(((DocValue *[]){__VA_ARGS__})), 0})

struct DocNode {
    NodeProto *proto;
    DocValues inputs, outputs; /* an absent one is NULL */
    VEC(DocGraph *) bodies;
    bool constrains; /* it accepts fewer sizes than the nodes before it */
    bool is_opaque;  /* its op is unknown, or its results have declared types that nothing has checked */
    bool is_settled; /* if it computes sizes, it does so in the shortest way */
};

typedef VEC(DocNode *) DocNodes;

struct DocGraph {
    GraphProto *proto;
    DocGraph *outer;
    bool repeats; /* it is, or lies in, the body of a loop or of an unknown op, so its sizes may vary */
    DocValues inputs, weights, outputs;
    DocNodes nodes; /* each after those that it needs */
    Map values;     /* by the name that they were read with */
};

typedef struct Document {
    Arena *arena;
    ModelProto *model;
    DocGraph *graph;
    int opset;             /* of the default domain */
    Map definitions;       /* the address of a name where the file defines it, to its value */
    Map names, node_names; /* how often each is defined, in all graphs together */
    Map spellings;         /* a symbol, to the model's own name for it */
} Document;

Document *document_read(Arena *arena, ModelProto *model);
void document_sweep(Document *document); /* drops what no output needs, and counts the uses */

/* Before version 4 of the format, every weight is listed as an input too. From then on, that lets a caller
 * override it. */
static inline bool lists_weights_as_inputs(const Document *document)
{
    return document->model->ir_version < 4;
}

DocValue *doc_resolve(DocValue *value); /* what stands for it now; takes NULL too */
/* Whether it is one of those ops of the default domain, as in "Add Sub", and not opaque. Takes NULL too. */
bool doc_node_is(const DocNode *node, const char *ops);
int64_t doc_int(const DocNode *node, const char *name, int64_t fallback);
void doc_set_attribute(Document *document, DocNode *node, Attr attr);
void doc_drop_attribute(DocNode *node, const char *name);
int doc_count_nodes(const DocGraph *graph); /* those of its bodies too */

#endif
