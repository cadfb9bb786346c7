/* Reading and checking the operands and attributes of a composite. Each file of rules starts from here. */
#ifndef DIMC_DECOMP_READING_H
#define DIMC_DECOMP_READING_H

#include "ir/build/idioms.h"

#define REDUCTION_SPECS OPTIONAL("axes", ATTR_INTS), DEFAULT(A_BOOL("keepdim", false))

Value float_operand(const Node *node);             /* the first, which must be a float; widened */
Value as_first_operand(const Node *node, Value y); /* y in the element type of the first operand */
/* That the operand is absent, or has the element type of the first one, widened or not. */
void require_like_first(const Node *node, int position, const char *what);
Value index_operand(const Node *node, int position, const char *what); /* an integer tensor, as i64 */
int axis_attr(const Node *node);                                       /* "axis", against the first operand */
Ints axes_attr(const Node *node); /* "axes" likewise, all of them if it is not given; no repeats */
/* Attributes with a lower bound. */
int64_t int_attr_from(const Node *node, const char *name, int64_t least);
Dim dim_attr_from(const Node *node, const char *name, int64_t least);
double nonnegative_attr(const Node *node, const char *name); /* a float, and not NaN */
/* A list with one entry an axis; one that is left out stands for `fallback` everywhere. */
Dims per_axis_attr(const Node *node, const char *name, int count, int64_t fallback);
#endif
