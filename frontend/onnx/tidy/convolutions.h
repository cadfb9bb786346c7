/* The rules that put a convolution's neighbours into its weights and its attributes. */
#ifndef DIMC_FRONTEND_ONNX_TIDY_CONVOLUTIONS_H
#define DIMC_FRONTEND_ONNX_TIDY_CONVOLUTIONS_H

#include "frontend/onnx/tidy/editor.h"

/* A batch norm after a Conv or a ConvTranspose, or a Mul or an Add with a number for each channel. */
bool fold_into_weights(Editor *editor, DocNode *node);
bool fold_padding(Editor *editor, DocNode *node); /* a Pad with zeros before a Conv */

#endif
