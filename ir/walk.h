/* Visiting a graph in order, and making a new graph from an old one. */
#ifndef DIMC_IR_WALK_H
#define DIMC_IR_WALK_H

#include "ir/graph.h"

typedef struct Nodes {
    Node **items;
    int count;
} Nodes;

/* The inputs, then what the outputs, the updates and the constraints need. Each node follows its operands and
 * the definers of the symbols that it mentions. The order depends on the graph's structure alone. */
Nodes graph_order(const Graph *graph, Arena *arena);
/* The same with the source values as the first roots, so that unused ones stay. */
Nodes graph_source_order(const Graph *graph, Arena *arena);

/* The symbols in a node's attributes, result types and known elements; one may come several times. */
void node_visit_symbols(const Node *node, SymbolVisitor visit, void *user);

/* Gives the new results of `old`, whose operands in the new graph are `operands`. The Env's site is the
 * node's. */
typedef Values (*RewriteNode)(void *user, Graph *graph, const Node *old, const Value *operands);

typedef struct Rewrite {
    RewriteNode node; /* NULL copies; inputs are never passed to it */
    void *user;
    Facts *facts;            /* NULL shares the old graph's */
    Substitution substitute; /* for the inputs' types, with `user`; may be NULL */
    Value *new_values;       /* if not NULL, gets the new value for each old value's id */
} Rewrite;

/* A new graph, as from `graph_begin`, with the same inputs, outputs and updates. Names carry over, and the
 * nodes built for an old one reuse its data-dependent symbols. Fails if a result's type provably changes. */
Graph *graph_rewrite(const Graph *old, const Rewrite *rewrite);

/* The same op on these operands. The shape rule runs only if their types differ from the old ones. */
Values node_copy(Graph *graph, const Node *old, const Value *operands);
/* The same with a substitution in its attributes and its constant. */
Values node_substitute(Graph *graph, const Node *old, const Value *operands, Substitution substitute,
                       void *user);

#endif
