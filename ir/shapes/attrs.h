/* Checks the list attributes of primitives, and puts them in normal form. */
#ifndef DIMC_IR_SHAPES_ATTRS_H
#define DIMC_IR_SHAPES_ATTRS_H

#include "ir/graph.h"

void require_length(const Node *node, const char *name, int length, int count);
void set_list(Node *node, Attr list, bool all_default); /* a list of defaults does not print */
Ints set_distinct_axes(Node *node, const char *name);   /* of the first operand, counted from 0 */
/* A list attribute with `count` items, each `least` or more; filled with `least` if it was left out. */
Ints ints_for_each(Node *node, const char *name, int count, int64_t least);
Dims dims_for_each(Node *node, const char *name, int count); /* filled with 0 */

#endif
