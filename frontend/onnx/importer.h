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
    const struct Sequence *sequence;
    Value is_full; /* a bool scalar, if it is an optional and only a run tells */
    /* Set where this is only the end of a sequence. A loop's body first gets an empty sequence in place of a
     * carried one, so that it gives just what one trip appends. An op that needs the earlier elements too
     * sets the flag, and the loop is then built again with the whole sequence. */
    bool *needs_start;
    const char *lacking; /* of an unknown weight or result: what to report if it is used */
} Item;

/* What an import has survived, but could not build as the model means it: unsupported ops, and branches or
 * bodies that cannot run. Two imports are compared by these (frontend/onnx/choices.h). */
typedef struct Troubles {
    int count;
    double progress; /* the sum of their places in the file, each from 0 to 1; later ones are better */
    int suspects;    /* how many choices came before the last of them, and so may have caused it */
} Troubles;

typedef struct Importer {
    Context *context;
    Graph *graph; /* the model's own, around all bodies */
    Env *env;
    Arena *arena; /* lasts for the import */
    const ModelFile *file;
    const LoadOptions *options;
    Map ops, functions;
    Map tensors;     /* TensorProto to Value, so that all uses of a body share its constants */
    Map used_bodies; /* the GraphProtos and FunctionProtos that have been built */
    WeightFiles *weight_files;
    ImportState state;
    int unsupported_uses; /* how many uses of something unsupported it has met */
    double progress;      /* where the current node lies in the file, from 0 to 1 */
    Troubles troubles;
    struct Choices *choices;
    struct Metadata *metadata;
    Assumptions *assumptions;
    Thaw *thaw;     /* NULL without `--dynamic` */
    bool pads_same; /* for `thaw_new` */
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
