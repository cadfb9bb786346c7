/* Whether two nodes compute the same: one op with equal attributes on the same operands. */
#ifndef DIMC_IR_EQUAL_NODES_H
#define DIMC_IR_EQUAL_NODES_H

#include "ir/graph.h"

/* A node, with other operands in place of its own. It is a key for `map_get_hashed`. */
typedef struct Expression {
    const Node *node;
    const Value *operands;
} Expression;

uint64_t hash_expression(const Expression *expression);
bool same_expression(const void *stored, const void *wanted);
bool same_constant(Value a, Value b); /* large ones count as the same only if they share their bytes */

/* Whether its op, attributes and operands do not tell what it gives. Two weights that were not loaded may
 * differ, two that have gradients need one each, and two random ops draw different numbers. */
bool node_is_unique(const Node *node);

/* The value number: one value for all those of a graph that are computed alike from the same inputs. */
Value first_equal_value(Value value);

size_t known_size(Value value); /* of the bytes that `known.bytes` points to */

#endif
