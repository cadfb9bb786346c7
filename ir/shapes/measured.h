/* The dims of a branch's or a loop's results that only a run can measure. Each is a data-dependent symbol. */
#ifndef DIMC_IR_SHAPES_MEASURED_H
#define DIMC_IR_SHAPES_MEASURED_H

#include "ir/graph.h"

typedef struct Measured {
    Node *node;
    const Node *old; /* that it replaces in a rewrite, or NULL */
    Map symbols;     /* from a pair of dims to one of the node's symbols */
} Measured;

/* Later nodes of a graph mention the symbols of this one. So when a rewrite builds it again, it must define
 * the same symbols for the same axes, even if it now knows their sizes. This defines them. */
Measured measured_begin(Node *node);
Dim measured_before(const Measured *measured, int result, int axis); /* one of those symbols, or NULL */

/* Two axes whose sizes come from the same pair of dims share a symbol. */
Dim measured_symbol(Measured *measured, Dim first, Dim second);

#endif
