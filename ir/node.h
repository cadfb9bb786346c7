/* The parts of a node: reading its attributes, and giving it its results while it is built. */
#ifndef DIMC_IR_NODE_H
#define DIMC_IR_NODE_H

#include "ir/graph.h"

/* Each fails on a name that the op lacks, or on an attribute of another kind. */
const Attr *node_attr(const Node *node, const char *name);
bool attr_given(const Node *node, const char *name);
int64_t attr_int(const Node *node, const char *name);
Dim attr_dim(const Node *node, const char *name);
double attr_float(const Node *node, const char *name);
bool attr_bool(const Node *node, const char *name);
const char *attr_string(const Node *node, const char *name);
DType attr_dtype(const Node *node, const char *name);
Ints attr_ints(const Node *node, const char *name);
Dims attr_dims(const Node *node, const char *name);
Floats attr_floats(const Node *node, const char *name);
const Graph *attr_function(const Node *node, const char *name);
/* The position of a string attribute in a list that ends with NULL; any other string fails. */
int attr_choice(const Node *node, const char *name, const char *const *choices);
#define CHOICES(...) ((const char *const[]){__VA_ARGS__, NULL})

/* For the rule of a node that is being built. */
void node_set_attr(Node *node, Attr attr); /* puts it in normal form, which is what prints */
Value node_add_result(Node *node, Type type);
Dim node_define_symbol(Node *node); /* a new data-dependent symbol, whose value this node gives */
Values results_of(const Node *node, Values results); /* a copy that outlives the rule */

/* For the builder: a node without results, and data-dependent symbols that a node takes over from others. */
Node *node_new(Graph *graph, const OpDef *op, Values operands);
void node_adopt_symbols(Node *node, Dims symbols);

#endif
