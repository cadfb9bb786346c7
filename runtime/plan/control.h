/* Plans an `if` or a `loop` as one control step, and tells the planner of a body what that step gives it.
 *
 * A constant argument is built into the body, which then packs it and folds on it as on its own constants.
 * That is how the weights of a recurrent layer are packed once, and not in each trip. */
#ifndef DIMC_RUNTIME_PLAN_CONTROL_H
#define DIMC_RUNTIME_PLAN_CONTROL_H

#include "runtime/plan/state.h"

void plan_control(Planner *planner, const Node *node);
const Graph *control_body(const PendingKernel *kernel, int index); /* NULL past the last */

/* For the planner of a body. The first returns false unless that parameter is built in. */
bool locate_built_in(Planner *planner, const PendingKernel *caller, int parameter);
bool control_wants(const PendingKernel *caller, int result);

/* A layout with the value's shape, whose elements must not be read. */
Layout shape_only_layout(Planner *planner, Value value);

#endif
