/* Reverse-mode differentiation of one graph of primitives. A sweep forwards marks the values that vary with
 * the chosen ones, and a sweep backwards builds the gradients of just those, in the same graph:
 *
 *     Tape tape = tape_new(arena, graph);
 *     tape.varies[x->id] = true;
 *     tape_mark_varying(&tape);
 *     tape_add_gradient(&tape, y, g);
 *     tape_sweep_back(&tape);
 *     Value dx = tape_gradient(&tape, x);
 *
 * The derivative of a branch or a loop does the same to a copy of its function. */
#ifndef DIMC_DECOMP_DERIVATIVE_TAPE_H
#define DIMC_DECOMP_DERIVATIVE_TAPE_H

#include "ir/walk.h"

/* The tables are by id. The nodes and values that the derivatives build have no entries. */
typedef struct Tape {
    Graph *graph;
    Arena *arena;
    Nodes order;
    bool *varies;
    Value *gradients; /* NULL for zero */
    bool *is_cut;     /* the gradient of such a node's result is not passed on to its operands */
    Map *marked;      /* shared with the tapes inside: the functions whose varying values are known */
} Tape;

Tape tape_new(Arena *arena, const Graph *graph);
void tape_mark_varying(const Tape *tape);
void tape_add_gradient(const Tape *tape, Value value, Value gradient); /* which may be NULL */
void tape_sweep_back(const Tape *tape);
Value tape_gradient(const Tape *tape, Value value); /* zeros where there is none */

bool tape_wants(const Tape *tape, Value value); /* whether it is a float that varies */

/* A tape for a function of a branch or a loop that lies on `outer`, or for a copy of that function, with the
 * varying values marked. A carried value varies if it does so in any trip. */
Tape tape_inside(const Tape *outer, const Node *node, const Graph *function);

/* Adds a parameter that brings a gradient for y. With `fits_any_size`, or along an axis whose size depends on
 * data, it takes any size without a constraint, and is cut or padded to y's. */
void tape_add_seed(const Tape *tape, Value y, bool fits_any_size);
/* The function is called NAME_grad from now on, and has no results yet. */
void begin_gradient_function(Graph *function);
void add_next_result(Graph *function, Value value);

#endif
