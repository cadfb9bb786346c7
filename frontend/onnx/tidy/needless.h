/* The rules for nodes that need not run. */
#ifndef DIMC_FRONTEND_ONNX_TIDY_NEEDLESS_H
#define DIMC_FRONTEND_ONNX_TIDY_NEEDLESS_H

#include "frontend/onnx/tidy/editor.h"

bool fold_constant(Editor *editor, DocNode *node); /* its result becomes a weight */
bool drop_no_op(Editor *editor, DocNode *node);    /* its result is one of its inputs */
bool inline_branch(Editor *editor, DocNode *node); /* of an If whose condition is decided */
bool merge_doubled(Editor *editor, DocNode *node); /* an earlier node computes the same */
void share_weights(Editor *editor);                /* small lists and numbers that are equal */

#endif
