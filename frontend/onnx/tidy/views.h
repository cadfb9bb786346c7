/* The rules for ops that move or cast elements, and for their chains. */
#ifndef DIMC_FRONTEND_ONNX_TIDY_VIEWS_H
#define DIMC_FRONTEND_ONNX_TIDY_VIEWS_H

#include "frontend/onnx/tidy/editor.h"

/* A row of reshapes, squeezes and flattens becomes one op, and a computed target becomes a constant where 0
 * and -1 can say the same. */
bool shorten_reshape(Editor *editor, DocNode *node);
bool merge_transposes(Editor *editor, DocNode *node); /* also one between two reshapes that cancel */
bool drop_gather(Editor *editor, DocNode *node);      /* of all elements in order, which is a reshape */
bool merge_slices(Editor *editor, DocNode *node);
bool merge_casts(Editor *editor, DocNode *node);
bool shorten_expand(Editor *editor, DocNode *node); /* an op that broadcasts needs no Expand before it */

#endif
