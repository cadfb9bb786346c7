/* Which elements a slice takes, with NumPy's clamping. Of an axis of size N, x[-3:] takes min(N, 3) elements
 * from max(N - 3, 0) on. The shape rule, the engines, the exporter and the derivative all ask here. */
#ifndef DIMC_IR_SLICE_H
#define DIMC_IR_SLICE_H

#include "ir/graph.h"

/* For each axis of a slice's operand: element i of the result is element start + i * step.
 * The start is clamped already; it means nothing where the result is empty. */
typedef struct SliceWindow {
    Dim start;
    int64_t step;
} SliceWindow;

void slice_windows(const Node *slice, SliceWindow windows[MAX_RANK]);
Dim slice_length(const Node *slice, int item); /* along the axis that is listed at `item` in its `axes` */

#endif
