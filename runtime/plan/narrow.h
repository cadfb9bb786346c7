/* Finds the narrow operands of contractions (kernel.h) behind the ops that widen them.
 *
 * Those ops are planned as any others, so they form a fusion group, whatever views lie among them. For
 * transpose(dequantize(w, s) {block = 32}) its formula is cast(load w) * load s over [N, K // 32, 32]. The
 * contraction takes the two loads in place of that value, and so the group is never run. */
#ifndef DIMC_RUNTIME_PLAN_NARROW_H
#define DIMC_RUNTIME_PLAN_NARROW_H

#include "ir/walk.h"
#include "runtime/plan/group.h"

/* Before the walk: marks the values that widen constant weights, which must not be folded. */
void mark_widened_weights(Planner *planner, Nodes nodes);

static inline bool is_widened_weight(const Planner *planner, Value value)
{
    const Location *location = location_of(planner, value);
    return location->readers && location->widening_readers == location->readers && !location->returned;
}

/* The `levels` of an operand have no buffer if it is not narrow. Those of a matmul's have its own rank. */
void find_narrow_operands(Planner *planner, const Node *contraction, NarrowOperand *x,
                          NarrowOperand *weights);

#endif
