/* Orders of axes, and strided layouts with symbolic sizes. */
#ifndef DIMC_RUNTIME_PLAN_LAYOUT_H
#define DIMC_RUNTIME_PLAN_LAYOUT_H

#include "runtime/plan/state.h"

Order row_major(void);
Order channels_last(int rank);
/* The depth of an axis is its position in an order. Axes of equal depth keep their order. */
Order order_by(const int *depths, int rank);
void order_depths(Order order, int rank, int *depths);

/* A packed layout has no gaps and repeats no element. A dense one is packed in row-major order. */
Layout layout_new(Planner *planner, DType dtype, Dims shape, Order order); /* packed, in a new buffer */
const Dim *layout_strides(Planner *planner, const Layout *layout);
bool layout_is_packed(Planner *planner, const Layout *layout, Order order);
bool layout_is_whole(const Layout *layout, Dims shape); /* it spans that shape without broadcasting */
Layout layout_broadcast(Planner *planner, const Layout *layout, Dims shape);

/* offset + stride * count. A long sum first gets a name, so that n slices in a row, or the n parts of a
 * concat, do not have offsets of up to n terms each. */
Dim advanced_offset(Planner *planner, Dim offset, Dim stride, Dim count);

Dim try_product(const Planner *planner, Dim a, Dim b); /* NULL if it would pass a limit on dims */
bool same_size(const Planner *planner, Dim a, Dim b);  /* as far as the prover can tell */

#endif
