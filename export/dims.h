/* Dim expressions as ONNX nodes. Each dim is an i64[1] that is computed once. */
#ifndef DIMC_EXPORT_DIMS_H
#define DIMC_EXPORT_DIMS_H

#include "export/writer.h"

void note_input_symbols(Writer *writer);
void note_defined_symbols(Writer *writer, const Node *node); /* once its results are named */
const char *emit_dims(Writer *writer, Dims dims);            /* i64[count] */
const char *emit_ints(Writer *writer, Ints ints);
const char *emit_reshape(Writer *writer, const char *x, Dims shape);

#endif
