/* The resolved geometry of primitives, for engines, exporters and derivatives. */
#ifndef DIMC_IR_GEOMETRY_H
#define DIMC_IR_GEOMETRY_H

#include "ir/graph.h"

/* For each axis of a slice's operand: element i of the result is element start + i * step.
 * The start is clamped already; it means nothing where the result is empty. */
typedef struct SliceWindow {
    Dim start;
    int64_t step;
} SliceWindow;

void slice_windows(const Node *slice, SliceWindow windows[MAX_RANK]);

#endif
