/* The iteration space of a fusion group: the common refinement of the shapes of its values.
 *
 * A reshape may split an axis into an outer and an inner one: [N, C] read as [N, G, C // G] splits C. An axis
 * that is not split is a leaf, and becomes one loop. Each axis of a value is a run of leaves, so inside a
 * group a reshape or a transpose computes nothing: it only changes which leaves those are. */
#ifndef DIMC_RUNTIME_PLAN_SPACE_H
#define DIMC_RUNTIME_PLAN_SPACE_H

#include "runtime/plan/layout.h"

/* With both `outer` and `inner` it is their product, with `outer` alone another name for that, and with
 * neither a leaf. NULL stands for an axis of size 1. */
typedef struct Axis {
    Dim size; /* of a leaf */
    struct Axis *outer, *inner;
} Axis;

typedef struct Leaves {
    Axis *items[MAX_RANK];
    int count;
} Leaves;

/* Memory as a group sees it: a layout, with the group's axis for each of its own. */
typedef struct GroupAccess {
    Layout layout;
    Axis **axes;
} GroupAccess;

Leaves leaves_of(Axis *axis);
Leaves leaves_in_order(Axis *const *axes, int rank, Order order);
bool leaves_equal(const Leaves *a, const Leaves *b);
int leaves_find(const Leaves *leaves, const Axis *leaf); /* or -1 */
/* A mask has bit i for leaf i of the space. */
uint32_t leaves_mask(const Leaves *space, Axis *axis);
Leaves leaves_select(const Leaves *space, uint32_t mask);
Dims leaves_sizes(Planner *planner, const Leaves *leaves);
Axis *axis_join(Planner *planner, const Leaves *leaves);
/* Cuts a run of the space's leaves into axes of the given sizes, and splits leaves where it has to. Returns
 * false if they do not line up, as [2, 3] and [3, 2] do not. */
bool space_split(Planner *planner, Axis *space, Leaves run, Dims sizes, Axis **axes);
/* The access's stride along each leaf of the space. */
void leaf_strides(Planner *planner, const GroupAccess *access, const Leaves *space, Dim *strides);

#endif
