/* How the sizes in the function of a call, a branch or a loop read in the graph that uses it. */
#ifndef DIMC_REPORT_BODIES_H
#define DIMC_REPORT_BODIES_H

#include "ir/control.h"

enum { MOST_FUNCTIONS = 2 };

int node_functions(const Node *node, const Graph *functions[MOST_FUNCTIONS]); /* `then` comes first */

Dim in_trip_number(Dim dim, Dim number); /* with the number in place of `trip_placeholder` */

/* The sizes of the function's symbols where it runs. Those that only the run knows, and that no result of the
 * node shows, have none. */
Instance sizes_inside(Arena *arena, const Node *node, const Graph *function);

#endif
