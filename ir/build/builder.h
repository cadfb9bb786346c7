/* Building nodes, and the tools of shape rules and decomposition rules. Every error is a `fail`. */
#ifndef DIMC_IR_BUILDER_H
#define DIMC_IR_BUILDER_H

#include "ir/graph.h"

/* Checks the operands and attributes, infers the types, and returns the results. */
Values build_op(Graph *graph, const OpDef *op, Values operands, Attrs attrs);
Values build(Graph *graph, const char *op, Values operands, Attrs attrs);
/* The first result. The graph is that of the operands, so at least one must be present. */
Value Op(const char *op, Values operands, Attrs attrs);

/* From now on, a composite for which `test` holds is built as its decomposition, at any depth. */
typedef bool (*OpTest)(void *user, const OpDef *op);
void builder_decompose(Graph *graph, OpTest test, void *user);
/* The next data-dependent symbols get these names, in order, not fresh ones. NO_DIMS drops the rest. */
void builder_name_symbols(Graph *graph, Dims symbols);
/* Memory for lists that are made while building. It lasts until the outermost rule ends, or outside a rule,
 * with the graph. */
Arena *builder_arena(Graph *graph);

/* Constants. */
Value Constant(Graph *graph, const Tensor *tensor);               /* copies the data */
Value ConstantIn(Graph *graph, const Tensor *tensor, Blob *blob); /* shares the data, which lies in `blob` */
Value ConstantFilled(Graph *graph, Type type, Scalar value);
Value ConstantDims(Graph *graph, Type type, const Dim *elements); /* an integer type with a constant shape */
Value ConstantMissing(Graph *graph, Type type, const char *why);  /* a weight that was not loaded */

/* Reading a node. A name that the op lacks fails. */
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
/* The position of a string attribute in a list that ends with NULL; any other string fails. */
int attr_choice(const Node *node, const char *name, const char *const *choices);
#define CHOICES(...) ((const char *const[]){__VA_ARGS__, NULL})

/* For the rule of a node that is being built. */
void node_set_attr(Node *node, Attr attr); /* normalises it; this is what prints */
Value node_add_result(Node *node, Type type);
Dim node_define_symbol(Node *node);
Values results_of(const Node *node, Values results); /* a copy that outlives the rule */

/* Constraints, with the Env's site as their origin. The reason says in words what the op needs. */
void require(Graph *graph, Pred pred, const char *reason);
void assume(Graph *graph, Pred pred, const char *reason);
/* Requires a == b, and returns the simpler. A failure shows both after the reason. */
Dim require_equal(Graph *graph, Dim a, Dim b, const char *reason);
void require_sides(Graph *graph, Pred pred, const char *reason, Dim a, Dim b); /* a failure shows a and b */
void require_size(Graph *graph, Dim dim);                                      /* that it is not negative */
void require_shape(Value x, Dims dims, const char *what); /* `what` names the operand: "scale" */
void require_type(Value x, Type written, const char *what);
void require_rank(Value x, int least, int most, const char *what);
void require_float(Value x, const char *what);
/* a // b and a % b, with the constraint that b is not 0. */
Dim require_quotient(Graph *graph, Dim a, Dim b);
Dim require_remainder(Graph *graph, Dim a, Dim b);
/* NumPy's broadcast, with its constraints. */
Dims broadcast_shapes(Graph *graph, Dims a, Dims b);
Dim dim_indicator(Graph *graph, Dim at_least_zero); /* 1 where it is >= 0, else 0 */

/* Reading values. A negative axis counts from the end; one out of range fails. */
int normal_axis(Graph *graph, int64_t axis, int rank);
Dim dim_of(Value x, int64_t axis);
Dims dims_between(Value x, int begin, int end);
Dim element_count(Value x);

static inline int rank_of(Value x)
{
    return x->type.rank;
}

static inline DType dtype_of(Value x)
{
    return x->type.dtype;
}

static inline Dims shape_of(Value x)
{
    return (Dims){x->type.dims, x->type.rank};
}

static inline Type type_with(DType dtype, Dims dims)
{
    return (Type){dtype, dims.count, dims.items};
}

static inline Dim dim_const(const Graph *graph, int64_t value)
{
    return dim_int(graph->pool, value);
}

/* Lists in the builder's arena. */
Dims dims_join(Graph *graph, Dims a, Dims b);
Dims dims_replace(Graph *graph, Dims dims, int at, Dim dim);
Dims dims_from_ints(Graph *graph, Ints ints);
Ints ints_range(Graph *graph, int begin, int end);

/* All the elements of a value, if they are known while building. */
bool known_dims(Value x, Dims *elements); /* of an integer or bool tensor */
bool known_ints(Value x, Ints *elements);
bool known_floats(Value x, Floats *elements); /* of any type, converted */
bool known_uniform(Value x, Scalar *element); /* a filled value, or one with a single known element */

#endif
