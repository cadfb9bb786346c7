/* Padding, convolutions and pools in the forms that ONNX's runtimes have. */
#ifndef DIMC_EXPORT_LOWER_WINDOWS_H
#define DIMC_EXPORT_LOWER_WINDOWS_H

#include "ir/build/shorthands.h"

/* Each builds the result of the node `old` from its new operands, or gives NULL if `old` can stay. */
Value lower_pad(const Node *old, Value x, Value fill);
Value lower_conv(const Node *old, Value x, Value w);
Value lower_window(const Node *old, Value x);

#endif
