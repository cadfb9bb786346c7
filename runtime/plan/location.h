/* Getting a value into memory, wherever it is now. */
#ifndef DIMC_RUNTIME_PLAN_LOCATION_H
#define DIMC_RUNTIME_PLAN_LOCATION_H

#include "runtime/plan/layout.h"

Order order_of(const Planner *planner, Value x); /* in memory, or in its group */
/* For a new buffer of y: x's order, unless y is returned. */
Order result_order(const Planner *planner, Value y, Value x);

Layout layout_of(Planner *planner, Value value); /* stores it first, if it is only in a group */
/* These two also copy it, if it lies in memory in another order or type. */
Layout packed_layout_of(Planner *planner, Value value, DType dtype, Order order);
Layout dense_layout_of(Planner *planner, Value value);
void copy_into(Planner *planner, Value value, const Layout *to); /* by its own group, if that is open */

/* A kernel that writes y, in a new buffer, from one operand or two. */
PendingKernel *add_simple_kernel(Planner *planner, KernelKind kind, Value y, Order order, const Layout *a,
                                 const Layout *b, Dims parameters);

#endif
