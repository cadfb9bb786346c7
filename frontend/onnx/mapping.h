/* What the mapping of an ONNX op works with. A mapping reads one node and builds dimc's ops for it.
 * Each file of mappings defines one `const OnnxOp NAME[]` and has a line in groups.def.
 * A node is unsupported if it has an input or an attribute that its mapping does not read, or an output that
 * it does not set. */
#ifndef DIMC_FRONTEND_ONNX_MAPPING_H
#define DIMC_FRONTEND_ONNX_MAPPING_H

#include "frontend/common/idioms.h"
#include "frontend/common/importing.h"
#include "frontend/common/lists.h"

typedef struct OnnxNode OnnxNode;

typedef struct OnnxOp {
    const char *name; /* NULL ends an array; outside the default domain, "com.microsoft.Gelu" */
    /* One of these two. */
    Value (*map)(OnnxNode *node);     /* gives the only output */
    void (*map_many)(OnnxNode *node); /* calls `onnx_set_output` for each output that is wanted */
    /* For a function that serves several ops. */
    const char *core; /* an op of dimc */
    int variant;
    int since;                  /* if not 0, older opsets have another form of the op, which is unsupported */
    const char *const *ignored; /* attributes that may stay unread, as CHOICES(...) */
} OnnxOp;

struct OnnxNode {
    Graph *graph;
    Env *env;
    Arena *arena; /* lasts until the node is mapped */
    const OnnxOp *op;
    int opset;                     /* of the op's domain */
    int input_count, output_count; /* absent ones included */
    /* The importer's own. */
    struct Scope *scope;
    const struct Onnx__NodeProto *proto;
    struct Item *inputs, *outputs;
    const struct Handled *handled;
};

Value onnx_input(const OnnxNode *node, int index);    /* fails if it is absent */
Value onnx_optional(const OnnxNode *node, int index); /* or NULL */
Values onnx_inputs(const OnnxNode *node);             /* all of them; any but the first may be NULL */
Values onnx_required_inputs(const OnnxNode *node);    /* fails if one is absent */
bool onnx_wants(const OnnxNode *node, int output);
void onnx_set_output(OnnxNode *node, int index, Value value); /* ignores one that is not wanted */
void onnx_set_outputs(OnnxNode *node, Values values);

/* Attributes. One of another type fails, and an absent list is empty. */
bool onnx_has(const OnnxNode *node, const char *name);
int64_t onnx_int(const OnnxNode *node, const char *name, int64_t fallback);
int64_t onnx_required_int(const OnnxNode *node, const char *name);
double onnx_float(const OnnxNode *node, const char *name, double fallback);
const char *onnx_string(const OnnxNode *node, const char *name, const char *fallback);
/* The position of a string in a list that ends with NULL, such as CHOICES(...). The first is the default. */
int onnx_choice(const OnnxNode *node, const char *name, const char *const *choices);
DType onnx_dtype(const OnnxNode *node, const char *name, DType fallback);
Ints onnx_ints(const OnnxNode *node, const char *name);
Floats onnx_floats(const OnnxNode *node, const char *name);
const char *const *onnx_strings(const OnnxNode *node, const char *name, int *count);
Value onnx_tensor(const OnnxNode *node, const char *name);       /* or NULL */
int onnx_axis(const OnnxNode *node, int64_t fallback, int rank); /* the attribute "axis", counted from 0 */

/* A list that older opsets give as the attribute `name` and newer ones as an input; empty if there is
 * neither. An input whose values are not constant is unsupported. */
Ints onnx_setting(const OnnxNode *node, const char *name, int input);
/* The elements of an integer tensor as dims. Those that only a run gives become data-dependent symbols. */
Dims onnx_sizes(const OnnxNode *node, Value sizes); /* each must be 0 or more */

/* Requires that x broadcasts to the shape of `target`. It is expanded only where that needs a constraint. */
Value onnx_broadcast_onto(Value x, Value target);

/* map_window.c: builds `op` with the node's groups, strides, dilations and padding, and with `more`. */
Value onnx_convolved(const OnnxNode *node, const char *op, Values operands, Attrs more);

/* map_activation.c: applies the node's attribute "activation", which ONNX Runtime's fused ops have. */
Value onnx_activated(const OnnxNode *node, Value x, Floats parameters);

/* Mappings for the table: the op `core` on the node's inputs, with no attributes. */
Value onnx_map_directly(OnnxNode *node);

#endif
