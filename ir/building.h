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
    VEC(Dim) next_symbols;  /* a stack of names for data-dependent symbols */
    VEC(Dim) trial_symbols; /* those that the current trial defined */
    VEC(Blob *) blobs;
    Map held_blobs, definers, inputs_by_name;
    Map output_of_name, update_of_input, input_of_update, unsupported_by_name;
} Building;

Arena *node_arena(Graph *graph); /* where new nodes lie: with the graph, or with the current trial */
void graph_share_blob(Graph *graph, Blob *blob); /* keeps it alive as long as the graph; takes NULL too */

#endif
