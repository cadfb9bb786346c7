/* A graph is one function in SSA form. Each node applies an op to operands and has one or more results, which
 * are values. Each value has a type whose shape is made of dims: expressions in the function's symbols.
 *
 *     func @main(%x: f32[N], %b: f32[4]) {          inputs:   x, b
 *       %rows = reshape(%x) {shape = [-1, 4]}       rows:     f32[N // 4, 4]
 *       %y = add(%rows, %b)                         y:        f32[N // 4, 4]
 *       return %y                                   outputs:  y
 *     }                                             facts:    N % 4 == 0, required by the reshape
 *
 * The edges run backwards only: y points to its node, and that to its operands rows and b. A graph keeps no
 * list of its nodes. It is what its roots reach (ir/walk.h), so a node that nothing uses is dead at once.
 *
 * A node is typed as it is built (ir/build/builder.h) and does not change afterwards. What its op needs of
 * the sizes goes into the graph's facts. A pass builds a new graph from the old one (ir/build/rewrite.h).
 *
 * The body of a call, a branch or a loop is a graph too, which its node has as an attribute (ir/control.h).
 *
 * Each folder of ir/ includes only those before it:
 *
 *     ir/          the data structure, the op table, and the tools that rules are written with
 *     ir/known/    infers the elements of small tensors
 *     ir/shapes/   infers the types of primitives
 *     ir/build/    builds nodes with both, and graphs from graphs */
#ifndef DIMC_IR_GRAPH_H
#define DIMC_IR_GRAPH_H

#include "ir/context.h"
#include "ir/type.h"
#include "symshape/facts/facts.h"

typedef struct Graph Graph;

typedef struct FloatSteps FloatSteps; /* see ir/known/float_steps.h */

/* How a known float may differ from the fraction that stands for it. Zeroed, it is exact. */
typedef struct Deviation {
    bool inexact;      /* the float is only the nearest to the fraction */
    bool twice;        /* it may not even be the nearest, since it was rounded more than once */
    FloatSteps *steps; /* that compute it from `size`, or NULL */
    Dim size;
} Deviation;

/* The least and the greatest element of a tensor of indices: past and past + S - 1 for iota(S) + past. */
typedef struct IndexRange {
    Dim low, high; /* both occur in the tensor, unless it is empty */
    /* Unless this is NULL, the element at (i, j, ...) is first + i * strides[0] + j * strides[1] + ... */
    const Dim *strides;
    Dim first;
    /* It overflows at ordinary sizes, so it still bounds a look-up, but decides no comparison. */
    bool may_wrap;
} IndexRange;

/* What is known of a value's elements at compile time; ir/known/known.h explains how it is inferred.
 * A constant has `bytes`, or else `missing`, or else `elements` that hold symbols. The last is for integer
 * types only, and may be of any length. */
typedef struct Known {
    /* All the elements of a constant or of a small folded tensor, row-major and maybe unaligned. */
    const void *bytes;
    bool filled; /* `bytes` is one element that stands for all; only then may the shape be symbolic */
    Blob *blob;  /* holds `bytes`, unless the graph's arena does */
    /* The elements of a small tensor as dims, each NULL if unknown. A float is elements[i] / divisors[i]. */
    const Dim *elements, *divisors;
    const Deviation *deviations; /* one for each divisor */
    const IndexRange *range;     /* of a tensor of indices, or NULL */
    const char *missing;         /* in a constant whose bytes were not loaded: why */
    bool variable; /* it is, or comes from, a weight that has a gradient, so no pass may rely on its value */
} Known;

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
    Attr *attrs;    /* one for each of op->attrs */
    Dims defines;   /* the data-dependent symbols that it gives a value */
    Site site;      /* the source op that it is, or comes from */
    bool is_random; /* it is, or holds, a `random_key`, so it is never folded, merged or repeated */
};

typedef struct Output {
    const char *name;
    Value value;
} Output;

/* A new value that the caller gets for an input, as for the running mean of a batch norm. */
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
    const char *spelling; /* the caller's, which may be a model's own name for the symbol; or NULL */
} NamedSize;

/* Something in the source model that dimc lacks, and how often it occurs. */
typedef struct Unsupported {
    const char *what;
    int count;
} Unsupported;

/* An entry of a model's metadata. */
typedef struct Property {
    const char *key, *value;
} Property;

/* What a model says of itself, and what its load had to say. Each graph that is made of it has the same. The
 * strings last with the context. */
typedef struct Provenance {
    VEC(Property) properties;
    const char *title, *description, *domain; /* each may be NULL */
    int64_t version;
    VEC(const char *) notes;
    const char *kept; /* the composites that the passes were asked to keep, as ",gelu,lstm,"; or NULL */
    const char *false_claim; /* why a symbol that `--input` has put in cannot vary, or NULL */
} Provenance;

struct Graph {
    Context *context;
    Env *env;
    DimPool *pool;
    Facts *facts; /* may be shared with other graphs: see ir/graph_facts.h */
    const char *name;
    Arena arena;
    int node_count, value_count;
    VEC(Value) inputs;
    VEC(Output) outputs; /* a value is NULL only if `unsupported` has entries */
    VEC(Update) updates;
    VEC(SourceValue) source_values; /* in source order; a rewrite keeps them on request */
    VEC(Unsupported) unsupported;
    Provenance provenance;     /* see ir/provenance.h */
    int depth;                 /* of the functions inside it: 0 if no node has one */
    int64_t function_nodes;    /* the nodes of those functions, counted once for each use */
    bool is_random;            /* some node is */
    int references;            /* its owner, and the graphs that have it as a function */
    struct Building *building; /* for the files of ir/ alone: see ir/building.h */
    Cleanup cleanup;
};

/* A new graph, which a failure frees until `graph_keep`. It starts with `facts`, or with none for NULL. */
Graph *graph_begin(Context *context, const char *name, Facts *facts);
Graph *graph_keep(Graph *graph);
void graph_hold(Graph *graph); /* a failure frees it again, until `graph_keep` or `graph_free` */
void graph_free(Graph *graph); /* it lives on while another graph has it as a function */

/* Memory for lists that are made while building. It lasts until the outermost rule ends, or outside a rule,
 * with the graph. */
Arena *builder_arena(Graph *graph);

/* Declares the symbols in its type as input symbols, where they are new. A repeated name fails. */
Value graph_add_input(Graph *graph, const char *name, Type type);
Value graph_find_input(const Graph *graph, const char *name); /* or NULL */
Value graph_input(const Graph *graph, const char *name);      /* or fails, naming the nearest */
int graph_input_position(const Graph *graph, Value input);    /* or -1 */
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

#endif
