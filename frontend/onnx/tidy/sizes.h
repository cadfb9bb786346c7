/* The rule for shape arithmetic. A small tensor whose elements the analysis knows as dims is computed once,
 * and in the shortest way: read off the shape of a tensor that has those dims, or joined from such pieces.
 * With x: f32[N, C, H, W], any chain of Shape, Gather, Cast, Unsqueeze and Concat that gives [H, W] becomes
 * Shape(x, start = 2). */
#ifndef DIMC_FRONTEND_ONNX_TIDY_SIZES_H
#define DIMC_FRONTEND_ONNX_TIDY_SIZES_H

#include "frontend/onnx/tidy/editor.h"

bool shorten_sizes(Editor *editor, DocNode *node);
/* Whether it is an i64 scalar or list of known dims, not all of them numbers. */
bool holds_sizes(const DocValue *value, Dims *dims);
void offer_sizes(Editor *editor, DocValue *value); /* a value that later sizes may be read from */

/* An i64 list, or a scalar for the rank 0. It computes dims that no tensor has, and fails on a symbol that
 * none has. */
DocValue *add_sizes(Editor *editor, Dims dims, int rank);

#endif
