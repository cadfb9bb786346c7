/* Visiting the nodes of a graph in an order in which they can run. */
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
/* The nodes of the graph in order, and then likewise those of each function inside it, at any depth. A
 * function that is used several times comes once. */
Nodes graph_all_nodes(const Graph *graph, Arena *arena);
/* By the id of a value: whether one of these nodes, an output or an update reads it. */
bool *graph_read_values(const Graph *graph, Nodes nodes, Arena *arena);

/* The symbols in a node's attributes, result types and known elements; one may come several times. */
void node_visit_symbols(const Node *node, SymbolVisitor visit, void *user);

#endif
