/* How the sizes of the inputs give each input symbol its value.
 *
 * With the inputs x: f32[N] and y: f32[2*M + N], axis 0 of x binds N, and then axis 0 of y binds M as
 * (size - N) / 2. */
#ifndef DIMC_IR_BINDINGS_H
#define DIMC_IR_BINDINGS_H

#include "ir/graph.h"

/* symbol = (size - rest) / coefficient, where `size` is that of the axis and `rest` holds only symbols that
 * are bound earlier. */
typedef struct Binding {
    Dim symbol, rest;
    int64_t coefficient;
    int input, axis;
} Binding;

/* Lists the bindings in order, and returns their number. Fails, at the input's site, on a symbol that no axis
 * binds. */
int graph_bindings(const Graph *graph, Arena *arena, Binding **bindings);

#endif
