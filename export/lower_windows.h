/* Padding, convolutions and pools in the forms that ONNX's runtimes have. */
#ifndef DIMC_EXPORT_LOWER_WINDOWS_H
#define DIMC_EXPORT_LOWER_WINDOWS_H

#include "ir/build/shorthands.h"

/* Each builds the result of the node `old` from its new operands. NULL if the node can be written as it is.
 */
Value lower_pad(const Node *old, Value x, Value fill);
Value lower_conv(const Node *old, Value x, Value w);
Value lower_window(const Node *old, Value x);

Dims pads_on_axis(Value x, int axis, Dim amount); /* pads that are 0 on the other axes */
Value extreme_like(Value x, bool lowest);         /* the lowest or the highest scalar of x's element type */

#endif
