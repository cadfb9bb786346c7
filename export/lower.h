/* The parts of `lower_for_onnx`. Each `lower_` function builds the new result of the node `old` from its new
 * operands, or gives NULL where the node can be written as it is. */
#ifndef DIMC_FRONTEND_ONNX_EXPORT_LOWER_H
#define DIMC_FRONTEND_ONNX_EXPORT_LOWER_H

#include "export/writer.h"

/* decompose.c: the graph, as from `graph_begin`, with those facts. */
Graph *decompose_for_onnx(const Graph *graph, Facts *facts, Arena *arena);

/* lower_pointwise.c */
Value lower_pointwise(const Node *old, const Value *in);

/* lower_windows.c */
Value lower_pad(const Node *old, Value x, Value fill);
Value lower_conv(const Node *old, Value x, Value w);
Value lower_window(const Node *old, Value x);
Dims pads_on_axis(Value x, int axis, Dim amount); /* pads that are 0 on the other axes */
Value extreme_like(Value x, bool lowest);         /* the lowest or the highest scalar of x's element type */

#endif
