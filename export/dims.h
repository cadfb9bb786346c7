/* Dim expressions as ONNX nodes. Each dim is an i64[1] that is computed once. */
#ifndef DIMC_EXPORT_DIMS_H
#define DIMC_EXPORT_DIMS_H

#include "export/writer.h"

void note_input_symbols(Writer *writer);
/* The data-dependent symbols of a node are read from the shapes of these tensors, one for each result. */
void note_defined_symbols(Writer *writer, const Node *node, const char *const *results);
void note_size(Writer *writer, Dim symbol, const char *size); /* a tensor that holds the symbol's value */
const char *emit_dim_scalar(Writer *writer, Dim dim);         /* i64[] */
const char *emit_dims(Writer *writer, Dims dims);             /* i64[count] */
const char *emit_ints(Writer *writer, Ints ints);
const char *emit_reshape(Writer *writer, const char *x, Dims shape);

#endif
