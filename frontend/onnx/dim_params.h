/* The text that a model declares as a size, its `dim_param`: a name, an expression, or a mark for no name. */
#ifndef DIMC_FRONTEND_ONNX_DIM_PARAMS_H
#define DIMC_FRONTEND_ONNX_DIM_PARAMS_H

#include "base/map.h"
#include "ir/context.h"

/* Whether it is NULL or a mark such as "?" or Python's "None". Two such sizes need not be equal. */
bool onnx_dim_is_unnamed(const char *text);
Dim onnx_parse_dim(Context *context, const char *text); /* NULL if `.ir` would not take it for a dim */
/* The same, but NULL for a name too. "batch-size" is one: a difference has spaces around its sign. */
Dim onnx_dim_expression(Context *context, const char *text);

/* The symbols of `dim` that are no key of `known`: how many, and one of them. */
int onnx_unknown_symbols(Dim dim, const Map *known, Dim *symbol);

#endif
