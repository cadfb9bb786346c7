/* Bringing a value into a group that is still open: by a load, or by computing it again. */
#ifndef DIMC_RUNTIME_PLAN_RELOAD_H
#define DIMC_RUNTIME_PLAN_RELOAD_H

#include "runtime/plan/group.h"

const FusedValue *reload(Planner *planner, Value value); /* in a new group; its old one is closed */
/* In its own group if that is open, or else in a new one. */
const FusedValue *in_open_group(Planner *planner, Value value);
/* Computes the value again in `group`, broadcast to `shape`, which has those axes there. Returns NULL unless
 * it is a short pointwise formula of what is in memory. */
Operation *repeat_broadcast(Planner *planner, Value value, FusionGroup *group, Dims shape, Axis **axes);

#endif
