/* The state of one export, and how ONNX nodes are added to it. An ONNX value is its name. */
#ifndef DIMC_EXPORT_WRITER_H
#define DIMC_EXPORT_WRITER_H

#include "frontend/onnx/schema/messages.h"
#include "ir/build/shorthands.h"

typedef struct OnnxNames {
    const char *const *items;
    int count;
} OnnxNames;

#define NAMES(...)                                                                                           \
    ((OnnxNames){(const char *const[]){__VA_ARGS__}, COUNT(((const char *const[]){__VA_ARGS__}))})

/* What the main graph of a file shares with the graphs of its branches and loops. Those see the main graph's
 * initializers, so all weights lie there. */
typedef struct OnnxFile {
    int opset; /* the oldest that has all the ops so far */
    VEC(TensorProto *) initializers;
    Map weights; /* the address, type and name of a weight, to the name of its initializer */
    Map taken;   /* the names of values: see `onnx_take_name` */
    Map node_names, function_names; /* likewise */
    VEC(FunctionProto *) functions;
    Entries metadata;
    int inner_constraints; /* how many of the functions' constraints are in the metadata */
} OnnxFile;

/* One ONNX graph that is being written. */
typedef struct Writer {
    OnnxFile *file;
    const Graph *graph;
    Arena *arena;
    bool is_inner; /* it belongs to a branch or a loop */
    VEC(NodeProto *) nodes;
    Infos inputs, outputs, values;
    const char **names; /* by the id of a value */
    Map output_names;   /* a value, to the name of the first output that it is */
    Map dims, lists;    /* the tensors that hold a dim, and a list of dims */
    Map origins;        /* a symbol, to where it can be read */
} Writer;

Writer writer_new(OnnxFile *file, const Graph *graph, Arena *arena);
Writer writer_inside(const Writer *outer, const Graph *function);
GraphProto *writer_graph(const Writer *writer); /* what has been written, without the initializers */

/* Declares a value in one of the writer's lists. Without a type it gives only the name. */
void add_info(Writer *writer, Infos *infos, const char *name, const Type *type);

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

/* `wanted` itself if it is free and not empty, and otherwise a name like it. */
const char *claim_name(Writer *writer, const char *wanted);
void name_nodes(Writer *writer, int first, Site source); /* those from `first` on, after their source node */
void need_opset(Writer *writer, int opset);
/* Adds a node, and gives the name of its output. For the attributes, see `onnx_new_attribute`. */
const char *emit(Writer *writer, const char *op, OnnxNames inputs, Attrs attrs);
const char *emit_second_output(Writer *writer); /* of the last node */
void set_last_outputs(Writer *writer, OnnxNames names);
void add_graph_attribute(Writer *writer, const char *name, const Writer *inner); /* to the last node */
void rename_last_output(Writer *writer, const char *name);
const char *emit_cast(Writer *writer, const char *x, DType from, DType to);
/* Adds an initializer, which keeps the data's address. */
const char *emit_tensor(Writer *writer, const char *name, const Tensor *tensor);
const char *emit_scalar(Writer *writer, DType dtype, Scalar value);

#endif
