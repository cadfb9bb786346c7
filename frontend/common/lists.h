/* Reading the integer tensors in which a model passes sizes, axes and bounds. */
#ifndef DIMC_FRONTEND_COMMON_LISTS_H
#define DIMC_FRONTEND_COMMON_LISTS_H

#include "ir/build/shorthands.h"

int list_length(Value list);                   /* one that is not constant is unsupported */
Value list_element(Value list, int index);     /* as an i64 scalar */
Dim list_known_element(Value list, int index); /* NULL if only a run gives it */

/* All the elements. Those that only a run gives become data-dependent symbols, and so must be 0 or more. */
Dims list_as_dims(Value list);
/* The two amounts by which an axis of `size` is padded, from i64 scalars of either sign. Each that only a run
 * gives takes one symbol. */
void pad_amounts(Value before, Value after, Dim size, Dim *low, Dim *high);

Ints list_as_ints(Value list, const char *name); /* of axes or steps; unsupported unless they are constant */
bool is_constant_int(Value x, int64_t *value);   /* one element, the same at every size */

#endif
