/* The state of one import, and what a name in an ONNX graph can stand for. */
#ifndef DIMC_FRONTEND_ONNX_IMPORTER_H
#define DIMC_FRONTEND_ONNX_IMPORTER_H

#include "frontend/common/importing.h"
#include "frontend/common/weight_files.h"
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
    Map tensors; /* TensorProto to Value, so that the iterations of a loop share their constants */
    WeightFiles weight_files;
    int64_t expanded_nodes;
    struct Metadata *metadata;
    Assumptions *assumptions;
} Importer;

static inline Item tensor_item(Value tensor)
{
    return (Item){.kind = tensor ? ITEM_TENSOR : ITEM_ABSENT, .tensor = tensor};
}

static inline Item unknown_item(void)
{
    return (Item){.kind = ITEM_UNKNOWN};
}

#endif
