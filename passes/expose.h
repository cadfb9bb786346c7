/* Gives each weight that a gradient is asked by one value in the entry function, from which all its uses
 * come.
 *
 * A weight may lie in the function of a branch or a loop. It may also have copies: a call leaves one, and a
 * body gets one of each small constant that it uses. A constant with the weight's name, type and elements is
 * such a copy. In a function, a new parameter takes its place. */
#ifndef DIMC_PASSES_EXPOSE_H
#define DIMC_PASSES_EXPOSE_H

#include "ir/graph.h"

/* `primitives` is `source` decomposed. `variables` are inputs of `source`, and constants of it or its
 * functions. Each is replaced by its value in the result, which is as from `graph_begin`. */
Graph *expose_variables(const Graph *primitives, const Graph *source, Value *variables, int count);

#endif
