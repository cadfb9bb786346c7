/* The state of one import, shared by the importer's files and the mappings of control flow. */
#ifndef DIMC_FRONTEND_ONNX_IMPORTER_H
#define DIMC_FRONTEND_ONNX_IMPORTER_H

#include "frontend/load.h"
#include "frontend/onnx/mapping.h"
#include "frontend/onnx/proto.h"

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
    Map data_files; /* location to Blob */
    VEC(Blob *) blobs;
    int64_t expanded_nodes;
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

/* import.c */
void scope_define(Scope *scope, const char *name, Item item);
/* Builds a graph attribute once. `step` tells its uses apart, or is negative if there is only one. */
void onnx_run_body(const OnnxNode *node, const GraphProto *body, int64_t step, const Item *inputs,
                   Item *outputs);
void onnx_count_expansion(Importer *importer, int64_t nodes); /* fails past MAX_EXPANDED_NODES */
/* Runs `body`. If it fails as unsupported, gives the message; any other failure is passed on. */
const char *onnx_attempt(Importer *importer, void (*body)(void *argument), void *argument);

/* inputs.c: adds the inputs that are not weights, and the constraints that an export kept. */
void onnx_import_inputs(Scope *scope, const ModelProto *model);

/* order.c: the nodes, each after those whose outputs it uses. Sorted nodes keep their order. */
const NodeProto **onnx_sorted_nodes(Arena *arena, NodeProto *const *nodes, size_t count);

/* weights.c */
Value onnx_weight(Importer *importer, const TensorProto *proto);
Value onnx_sparse_weight(Importer *importer, const SparseTensorProto *sparse);

/* mapping.c */
const AttributeProto *onnx_attribute(const OnnxNode *node, const char *name,
                                     AttributeType type); /* or NULL */
Values onnx_required_inputs(const OnnxNode *node);        /* fails if one is absent */
Item onnx_item(const OnnxNode *node, int index);          /* an input of any kind */
void onnx_set_item(OnnxNode *node, int index, Item item);
Value item_tensor(const OnnxNode *node, Item item, const char *what); /* fails on any other kind */
/* An element of a list of integers: as an i64 scalar, and as a dim or else NULL. */
Value onnx_element(Value list, int index);
Dim onnx_known_element(Value list, int index);
int onnx_list_length(const OnnxNode *node, Value list); /* one that is not constant is unsupported */
bool onnx_constant_int(Value x, int64_t *value);        /* one element, the same at every size */
Value onnx_stack(const OnnxNode *node, Values parts, int64_t axis);
/* Requires that x broadcasts to the shape of `target`. It is expanded only where that needs a constraint. */
Value onnx_broadcast_onto(Value x, Value target);

/* map_index.c */
Values onnx_split(const OnnxNode *node, Value x, int axis, Dims sizes);

/* map_control.c: a graph attribute, which must take that many inputs and give at least that many outputs. */
const GraphProto *onnx_body(const OnnxNode *node, const char *name, int input_count, int output_count);

#endif
