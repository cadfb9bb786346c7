/* The state of one import, shared by the importer's files and the mappings of control flow. */
#ifndef DIMC_FRONTEND_ONNX_IMPORTER_H
#define DIMC_FRONTEND_ONNX_IMPORTER_H

#include "frontend/onnx/mapping.h"
#include "frontend/onnx/schema/proto.h"

typedef enum ItemKind {
    ITEM_ABSENT, /* an omitted operand, or an empty optional; a full optional is just its content */
    ITEM_TENSOR,
    ITEM_SEQUENCE,
    ITEM_UNKNOWN, /* the result of something that dimc lacks */
} ItemKind;

/* What an ONNX name stands for. */
typedef struct Item {
    ItemKind kind;
    Value tensor;
    Values sequence;
    const char *lacking; /* of an unknown weight: what to report if it is used */
} Item;

typedef struct Importer {
    Graph *graph;
    Env *env;
    Arena *arena; /* lasts for the import */
    const ModelFile *file;
    const LoadOptions *options;
    Map ops, functions;
    Map tensors;    /* TensorProto to Value, so that the steps of a loop share their constants */
    Map data_files; /* location to the DataFile of external.c */
    VEC(Blob *) blobs;
    int64_t expanded_nodes;
    struct Metadata *metadata;
} Importer;

/* The names of one graph, or of one use of a body or a function. */
typedef struct Scope {
    Importer *importer;
    Arena *arena;
    const struct Scope *outer; /* whose names it sees too */
    Map items;
    const char *prefix; /* tells the values of this use from those of others */
    int depth;
    OpsetProto *const *opsets;
    size_t opset_count;
    const OnnxNode *call; /* inside a function, for references to its attributes */
    const FunctionProto *function;
} Scope;

static inline Item tensor_item(Value tensor)
{
    return (Item){.kind = tensor ? ITEM_TENSOR : ITEM_ABSENT, .tensor = tensor};
}

static inline Item unknown_item(void)
{
    return (Item){.kind = ITEM_UNKNOWN};
}

/* What the mapping of a node has dealt with, a flag for each. Anything else would be silently ignored. */
typedef struct Handled {
    bool *inputs, *attributes, *outputs;
} Handled;

/* scope.c */
void scope_define(Scope *scope, const char *name, Item item);
void scope_define_source(Scope *scope, const char *name,
                         Item item); /* one that the model computes or stores */
Item scope_look_up(const Scope *scope, const char *name);
void scope_set_site(const Scope *scope, const char *node, const char *op, const char *value);
void scope_extend_prefix(Scope *scope, const OnnxNode *node, const char *step);
const char *onnx_first_output(const NodeProto *node); /* or "" */

/* inputs.c */
void onnx_import_inputs(Scope *scope, const GraphProto *proto); /* those that are not weights */
Dim onnx_parse_dim(Importer *importer, const char *text);       /* NULL if it is no dim expression */
/* The symbols of `dim` that are no key of `known`: how many, and one of them. */
int onnx_unknown_symbols(Dim dim, const Map *known, Dim *symbol);

/* metadata.c: what dimc's own export keeps beside the graph. */
void onnx_read_metadata(Importer *importer, const ModelProto *model);
/* Restores the constraints whose symbols are given by the values that `scope` has so far. */
void onnx_restore_constraints(const Scope *scope, const GraphProto *proto);
const char *onnx_output_name(const Importer *importer, const char *output); /* before the export renamed it */
Value onnx_updated_input(const Importer *importer, const char *output);     /* NULL if it is no update */

/* weights.c */
void onnx_import_weights(Scope *scope, const GraphProto *graph);
Map onnx_weight_names(Arena *arena, const GraphProto *graph); /* as its keys */
Value onnx_weight(Importer *importer, const TensorProto *proto);
Value onnx_sparse_weight(Importer *importer, const SparseTensorProto *sparse);

/* nodes.c */
void onnx_import_nodes(Scope *scope, NodeProto *const *nodes, size_t count);
const char *onnx_full_name(Arena *arena, const char *domain, const char *name, const char *overload);

/* order.c: the nodes, each after those whose outputs it uses. Sorted nodes keep their order. */
const NodeProto **onnx_sorted_nodes(Arena *arena, NodeProto *const *nodes, size_t count);

/* bodies.c. A body is a graph attribute, which must take that many inputs and give at least that many
 * outputs. */
const GraphProto *onnx_body(const OnnxNode *node, const char *name, int input_count, int output_count);
/* Builds it once. `step` tells its uses apart, or is negative if there is only one. */
void onnx_run_body(const OnnxNode *node, const GraphProto *body, int64_t step, const Item *inputs,
                   Item *outputs);
void onnx_inline_function(OnnxNode *call, const FunctionProto *function);

/* operands.c */
Item onnx_item(const OnnxNode *node, int index); /* an input of any kind */
void onnx_set_item(OnnxNode *node, int index, Item item);
Value onnx_tensor_of(const OnnxNode *node, Item item, const char *what); /* fails on any other kind */

/* attributes.c */
const AttributeProto *onnx_attribute(const OnnxNode *node, const char *name,
                                     AttributeType type); /* or NULL */

/* external.c */
typedef struct ExternalData {
    Blob *file;
    ProtobufCBinaryData bytes;
    const char *problem; /* if not NULL, why there are no bytes */
} ExternalData;

ExternalData onnx_external_data(Importer *importer, const TensorProto *proto, size_t usual_length);

#endif
