/* A function in SSA form. Nodes are typed as they are built and do not change afterwards.
 * A graph keeps no list of them: it is what its roots reach (ir/walk.h). */
#ifndef DIMC_IR_GRAPH_H
#define DIMC_IR_GRAPH_H

#include "ir/context.h"
#include "symshape/facts/facts.h"

typedef struct Graph Graph;

typedef struct Type {
    DType dtype;
    int rank;
    const Dim *dims;
} Type;

/* How floats may differ from the fractions that stand for them. Zeroed, they are exact. */
typedef struct Deviation {
    bool inexact;                     /* they are only the nearest to those fractions */
    bool twice;                       /* ... or not even that, as a factor was rounded too */
    bool floor_differs, ceil_differs; /* ... so that their floor, or ceiling, may not be the fractions' */
} Deviation;

/* What is known of a value's elements while the graph is built. */
typedef struct Known {
    /* All of them, row-major and maybe unaligned: in a constant, or computed for a small tensor. */
    const void *bytes;
    bool filled; /* `bytes` is one element that stands for all; only then may the shape be symbolic */
    Blob *blob;  /* holds `bytes`, unless the graph's arena does */
    /* Those of a small tensor as dims, each NULL if unknown. A float is elements[i] / divisors[i]. */
    const Dim *elements, *divisors;
    Deviation deviation;
    const struct IndexRange *range; /* of a tensor of indices; see ir/known/index_range.h */
    const char *missing;            /* in a constant whose bytes were not loaded: why */
    bool variable; /* it is, or comes from, a weight that has a gradient, so no pass may rely on its value */
} Known;

/* A constant has `bytes`, or else `missing`, or else `elements` that hold symbols (integer types only; of any
 * length). A filled constant may have a symbolic shape. */
struct ValueDef {
    Graph *graph;
    Node *node;
    int index; /* among the node's results */
    int id;    /* below graph->value_count, for side tables */
    Type type;
    const char *name; /* interned, or NULL; two values may share one */
    Known known;
};

struct Node {
    Graph *graph;
    const OpDef *op;
    int id; /* below graph->node_count */
    int operand_count, result_count;
    Value *operands; /* absent ones are NULL, trailing ones included */
    Value *results;
    Attr *attrs;  /* one for each of op->attrs */
    Dims defines; /* the data-dependent symbols that it gives a value */
    Site site;    /* the source op that it is, or comes from */
};

typedef struct Output {
    const char *name;
    Value value;
} Output;

typedef struct Update {
    Value input, value;
} Update;

/* A value of the source model. Several may be one Value. `value` is NULL behind an unsupported op. */
typedef struct SourceValue {
    const char *name;
    Value value;
    Site site;
    Values operands; /* those of its source op, if noted; its node may have turned some into attributes */
} SourceValue;

/* A size that a caller asks for in place of a symbol. */
typedef struct NamedSize {
    const char *symbol;
    int64_t size;
} NamedSize;

typedef struct Unsupported {
    const char *what;
    int count;
} Unsupported;

struct Graph {
    Context *context;
    Env *env;
    DimPool *pool;
    Facts *facts;
    const char *name;
    Arena arena;
    int node_count, value_count;
    VEC(Value) inputs;
    VEC(Output) outputs; /* a value is NULL only if `unsupported` has entries */
    VEC(Update) updates;
    VEC(SourceValue) source_values; /* in source order; a rewrite keeps none */
    VEC(Unsupported) unsupported;
    struct Building *building; /* the builder's own */
    Cleanup cleanup;
};

/* A failure frees the graph until `graph_keep`. It shares `facts`, or gets its own for NULL. */
Graph *graph_begin(Context *context, const char *name, Facts *facts);
Graph *graph_keep(Graph *graph);
void graph_hold(Graph *graph); /* a failure frees it again, until `graph_keep` or `graph_free` */
void graph_free(Graph *graph);

/* Declares the symbols in its type as input symbols, where they are new. A repeated name fails. */
Value graph_add_input(Graph *graph, const char *name, Type type);
Value graph_find_input(const Graph *graph, const char *name); /* or NULL */
void graph_add_output(Graph *graph, const char *name, Value value);
void graph_set_update(Graph *graph, Value input, Value value); /* replaces an earlier one */
/* For a front end, after an op with `in_place`: updates each input that such an operand stands for. */
void graph_apply_in_place(Node *node);

/* Records a source value at the Env's site, and gives `value` the name if it has none. */
void graph_name_value(Graph *graph, const char *name, Value value);
/* Gives the source values from `first` on the operands of their source op. */
void graph_note_operands(Graph *graph, int first, Values operands);
void graph_note_unsupported(Graph *graph, const char *what);
void graph_require_supported(const Graph *graph); /* fails with one message that lists and counts them */

Node *graph_definer(const Graph *graph, Dim symbol); /* of a data-dependent symbol, else NULL */
bool graph_depends_on_data(const Graph *graph, Dim dim);
bool graph_pred_depends_on_data(const Graph *graph, Pred pred);

/* How the inputs' sizes give the input symbols, in order: symbol = (size - rest) / coefficient,
 * where `rest` holds only earlier ones. Fails, at the input's site, on a symbol that none gives. */
typedef struct Binding {
    Dim symbol, rest;
    int64_t coefficient;
    int input, axis;
} Binding;

int graph_bindings(const Graph *graph, Arena *arena, Binding **bindings);

void graph_verify(const Graph *graph); /* fails on a broken invariant */

bool type_same(Type a, Type b); /* the same dims, without the prover */
void type_print(Text *text, Type type);
const char *type_string(Arena *arena, Type type);
bool type_is_static(Type type, Tensor *shape); /* if so, fills in all of `shape` but its data */

#endif
