/* Finds the nodes that must run on the reference engine after planning has passed a limit.
 *
 * A stride is a product of dims, so it may pass the limit on an expression where no dim does: thirteen axes
 * of sizes A + 1, B + 1, ... multiply out to 8,192 terms. The reference engine needs no strides. So the
 * planner blames some nodes for a failure, and walks the graph again with a KERNEL_DENSE for each of them. */
#ifndef DIMC_RUNTIME_PLAN_BLAME_H
#define DIMC_RUNTIME_PLAN_BLAME_H

#include "ir/walk.h"
#include "runtime/plan/state.h"

typedef struct Blame {
    Arena *arena;
    Nodes nodes;
    const char **fallbacks; /* by node: the reason, or NULL */
    const Node *latest;     /* that got one */
    int failures;
} Blame;

/* After the planner has failed: gives more nodes a reason, which is the Env's error. Returns false if the
 * failure cannot be avoided that way. */
bool blame_nodes(Blame *blame, const Planner *planner);

#endif
