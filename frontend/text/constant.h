/* Reading `const()`: values in the text, and weights in files beside it. */
#ifndef DIMC_FRONTEND_TEXT_CONSTANT_H
#define DIMC_FRONTEND_TEXT_CONSTANT_H

#include "frontend/common/weight_files.h"
#include "frontend/syntax/expression.h"

/* The `read_index` of the WeightFiles that `read_constant` gets. */
const void *index_safetensors(const WeightFiles *files, const WeightFile *file, const Blob *content);

Value read_constant(Resolver *resolver, Graph *graph, WeightFiles *files, const Syntax *attributes,
                    Type type);

#endif
