/* Constants, and the nodes that are computed from them while planning. */
#ifndef DIMC_RUNTIME_PLAN_CONSTANTS_H
#define DIMC_RUNTIME_PLAN_CONSTANTS_H

#include "runtime/plan/layout.h"

void plan_constant(Planner *planner, const Node *node);
bool plan_by_evaluating(Planner *planner, const Node *node); /* false if the node is left to the run */
Layout scalar_layout(Planner *planner, DType dtype, Scalar value);
/* Makes `*layout` a constant that is packed in that order. Returns false if that is left to the run. */
bool pack_constant(Planner *planner, Layout *layout, Order order);

Layout repeated_element(Planner *planner, Value y, ConstantBytes bytes); /* in y's shape */
void add_folding_budget(Planner *planner, int64_t elements);             /* for a constant of that size */

#endif
