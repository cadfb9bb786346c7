/* The state that a graph keeps for adding nodes to it, for the files of ir/ alone. */
#ifndef DIMC_IR_BUILDING_H
#define DIMC_IR_BUILDING_H

#include "ir/graph.h"

typedef struct Building {
    Arena lists;    /* see `builder_arena` */
    int rule_depth; /* how many ops are being built, one inside the rule of the other */
    /* A trial runs a decomposition only to learn a composite's types. Its nodes are then thrown away. */
    Arena trial;
    bool in_trial;
    OpTest decomposes; /* see `builder_decompose` */
    void *decomposes_user;
    Dims next_symbols;        /* the names for the next data-dependent symbols; see `builder_name_symbols` */
    VEC(Dim) trial_symbols;   /* those that the current trial defined */
    int random_keys;          /* how many have been built, those of trials too */
    VEC(Dim) defined_symbols; /* all that were defined so far, in order */
    const Node *rewritten;    /* in a rewrite: the old node whose replacement is being built */
    struct OpenBody *open;    /* of a body that is being built: see ir/build/body.c */
    VEC(Blob *) blobs;
    VEC(Graph *) functions;
    Map held;                /* the blobs and the functions as a set */
    bool has_lent_facts;     /* see `graph_lend_fact` */
    VEC(Facts *) lent_facts; /* those that the graph had before, and keeps alive */
    Map definers;            /* data-dependent symbol -> a cell that holds its node, or NULL */
    Map input_of_update;     /* result of an in-place op -> the input that it is the new value of */
    /* These give positions in the graph's lists. An entry counts only if the item is still there. */
    Map input_of_name, output_of_name, update_of_input, unsupported_by_name;
    Map first_equal, expressions; /* see `first_equal_value` */
    /* See ir/build/unknowns.c. */
    Map unknowns, unknown_of_placeholder, symbol_of_form, nonzero_of_value, unique_of_value, extent_of_value;
    Map extent_of_dim; /* the `extent` nodes whose operand is a known dim: see ir/build/opaque.h */
    Map tried_steps;   /* see `float_steps_first_miss` */
} Building;

Arena *node_arena(Graph *graph); /* where new nodes lie: with the graph, or with the current trial */
void graph_share_blob(Graph *graph, Blob *blob); /* keeps it alive as long as the graph; takes NULL too */
void graph_share_function(Graph *graph, const Graph *function); /* likewise */
/* Adds the functions of a node to its graph's `depth` and `function_nodes`, and fails past their limits. */
void graph_count_functions(const Node *node);
const Node *node_replaced_by(const Node *node); /* in a rewrite, the old node with its op; else NULL */
void graph_set_definer(Graph *graph, Dim symbol, Node *node); /* NULL for none */

#endif
