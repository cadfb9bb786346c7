/* Axes that only a run gives. The IR's axes are constants, but a rank leaves few that they can be. So the op
 * is built once for each set of axes, and branches pick one. `CumSum(x, axis)` on a matrix becomes
 *
 *     if axis in (0, -2): CumSum(x, 0)   else: CumSum(x, 1)
 *
 * with a constraint that the axis is one of these. That serves an op which ignores the order of its axes. One
 * that has a setting for each listed axis spreads those settings over all axes instead. */
#ifndef DIMC_FRONTEND_ONNX_AXES_H
#define DIMC_FRONTEND_ONNX_AXES_H

#include "frontend/onnx/node.h"

/* Calls `map` with constants in the input that the op names as its `axes_input`. */
void onnx_map_for_any_axes(OnnxNode *node, void (*map)(OnnxNode *node));

bool onnx_axes_are_constant(Value axes); /* also where they are absent */
/* An i64 vector with an entry for each axis of x. An axis in `axes` gets its entry of `settings`, and any
 * other gets `usual`. */
Value onnx_spread_over_axes(Value x, Value axes, Value settings, int64_t usual);

#endif
