/* Plans for donated inputs. The plan stays pure: `y = concat(x, row)` still has a kernel that copies x into
 * y. That kernel is marked as a carry, which a run skips when it finds x and y at one address. What is
 * decided here is whether they may be: nothing may read the old elements once they are overwritten.
 *
 *     x ──scatter──▶ temporary ──carry──▶ y        all three buffers lie in the host's memory
 *
 * To grow along an inner axis, as a decoder's cache [B, H, P, D] does, x and y get strides with spare rows.
 */
#ifndef DIMC_RUNTIME_PLAN_DONATION_H
#define DIMC_RUNTIME_PLAN_DONATION_H

#include "ir/walk.h"
#include "runtime/plan/state.h"

/* After the inputs have their layouts: gives each donated one its output. */
void pair_donations(Planner *planner, Nodes nodes, Ints inputs);
/* Before a node is planned. Returns true if it has planned the node itself. */
bool plan_donated(Planner *planner, const Node *node);
/* The layout of an output that has spare rows, without its strides; or NULL. */
const Layout *roomy_result(const Planner *planner, int output);
/* After the schedule: decides which outputs and donations can use the host's memory. */
void settle_donations(Planner *planner, const Layout *results);

#endif
