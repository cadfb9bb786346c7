/* The builder's state and its inner steps, for the files of ir/ alone. */
#ifndef DIMC_IR_BUILDING_H
#define DIMC_IR_BUILDING_H

#include "ir/build/builder.h"

typedef struct Building {
    Arena lists; /* see builder_arena */
    int rule_depth;
    /* A trial runs a decomposition only to learn a composite's types. Its nodes are then thrown away. */
    Arena trial;
    bool in_trial;
    OpTest decomposes;
    void *decomposes_user;
    VEC(Dim) next_symbols;  /* a stack of names for data-dependent symbols */
    VEC(Dim) trial_symbols; /* those that the current trial defined */
    VEC(Blob *) blobs;
    Map held_blobs, definers, inputs_by_name;
    Map output_of_name, update_of_input, input_of_update, unsupported_by_name;
} Building;

bool builder_decomposes(const Graph *graph, const OpDef *op);
Arena *node_arena(Graph *graph);
Node *node_new(Graph *graph, const OpDef *op, Values operands);
void node_adopt_symbols(Node *node, Dims symbols);
void graph_share_blob(Graph *graph, Blob *blob);
void type_check(Graph *graph, Type type); /* the limits on rank and bytes, and no negative constant */

/* ir/known/known.c */
void known_infer(Node *primitive);
void known_complete(Value value); /* from `bytes`, fills in what follows, and the other way round */
void known_copy(Value to, Value from);
/* The number of elements if it is constant and at most MAX_KNOWN_ELEMENTS, else -1. */
int small_count(Type type);

/* ir/known/arithmetic.c: sets `elements` of a pointwise op or a reduction. */
void known_compute(Node *primitive, int count);

/* ir/known/fraction.c: sizes that pass through floats. An integer has the divisor 1. */
typedef struct Fraction {
    Dim top, bottom; /* `top` is NULL if it is unknown; bottom >= 1 */
    Deviation deviation;
} Fraction;

Fraction fraction_at(Value x, int64_t index);
void fractions_store(Value x, const Fraction *fractions, int count);
Fraction fraction_apply(const Node *node, Fraction a, Fraction b); /* an op with a float result */
Dim fraction_truncate(Graph *graph, Fraction a);

/* A value that wraps already where each symbol has this size is not followed, as an element or as a range. */
enum { SMALL_SIZE = 16 };

#endif
