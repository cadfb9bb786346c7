/* Building the function of a branch or a loop from inside the graph that will use it, its parent.
 *
 * An open body is a graph like any other. It starts with its parent's symbols and facts, and takes values of
 * the graphs around it through `capture`. Closing it makes it a function that stands on its own: what it has
 * captured become its parameters, a symbol that these do not bind gets a size parameter, and the facts of the
 * parent on its symbols become its `where`.
 *
 * Importers and rules use `capture` and `body_return`; ir/build/branch.h and ir/build/loop.h do the rest. */
#ifndef DIMC_IR_BUILD_BODY_H
#define DIMC_IR_BUILD_BODY_H

#include "ir/graph.h"

/* What stands for `value` in `graph`, which is the value's own graph or an open body inside it, at any depth.
 * A small constant or a known shape is copied, so that it stays known. NULL stays NULL. */
Value capture(Graph *graph, Value value);
Values capture_all(Graph *graph, Values values); /* the list lies in the graph's builder arena */
/* The outermost value that a parameter of an open body was captured from, or else the value itself. */
Value before_capture(Value value);
void body_return(Graph *body, Value value); /* captures it, and adds it to the results */

/* An open body, as from `graph_begin`. While it is open, the parent must get no new symbols. */
Graph *body_begin(Graph *parent, const char *name);
void body_assume(Graph *body, Pred pred); /* states what holds wherever the body runs */
/* A parameter that is not captured. These come first. The name is changed if it is taken. */
Value body_add_parameter(Graph *body, const char *name, Type type);
void body_drop_parameter(Graph *body, int position); /* one that nothing uses */
/* Closes bodies of one parent, so that they take the same captured values, and gives those. The list lies in
 * the parent's builder arena. */
Values bodies_close(Graph *const *bodies, int count);

/* Whether a dim of a body in the graph, open or not, means the same outside that body. */
bool graph_has_symbols_of(const Graph *graph, Dim dim);

#endif
