/* The state of one export, and how ONNX nodes are added to it. An ONNX value is its name. */
#ifndef DIMC_EXPORT_WRITER_H
#define DIMC_EXPORT_WRITER_H

#include "frontend/onnx/schema/proto.h"
#include "ir/build/shorthands.h"

typedef struct OnnxNames {
    const char *const *items;
    int count;
} OnnxNames;

#define NAMES(...)                                                                                           \
    ((OnnxNames){(const char *const[]){__VA_ARGS__}, COUNT(((const char *const[]){__VA_ARGS__}))})

typedef struct Writer {
    const Graph *graph;
    Arena *arena;
    int opset; /* the oldest that has all the ops so far */
    VEC(NodeProto *) nodes;
    VEC(TensorProto *) initializers;
    const char **names; /* by the id of a value */
    Map taken;          /* a name, to the number of times that it was wanted again */
    Map dims, lists;    /* the tensors that hold a dim, and a list of dims */
    Map origins;        /* a symbol, to where it can be read */
} Writer;

static inline const char *operand_name(const Writer *writer, const Node *node, int index)
{
    return node->operands[index] ? writer->names[node->operands[index]->id] : "";
}

static inline bool all_ones(Ints ints)
{
    for (int i = 0; i < ints.count; i++)
        if (ints.items[i] != 1)
            return false;
    return true;
}

/* Attributes are integers, floats, strings and lists of integers. */
const char *claim_name(Writer *writer, const char *wanted); /* `wanted` itself if it is free */
void need_opset(Writer *writer, int opset);
const char *emit(Writer *writer, const char *op, OnnxNames inputs, Attrs attrs);
const char *emit_second_output(Writer *writer); /* of the last node */
void rename_last_output(Writer *writer, const char *name);
const char *emit_cast(Writer *writer, const char *x, DType from, DType to);
const char *emit_tensor(Writer *writer, const char *name,
                        const Tensor *tensor); /* keeps the data's address */
const char *emit_scalar(Writer *writer, DType dtype, Scalar value);

#endif
