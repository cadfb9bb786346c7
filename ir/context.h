/* What the graphs of one thread share: memory, errors, dims, names and the op table. */
#ifndef DIMC_IR_CONTEXT_H
#define DIMC_IR_CONTEXT_H

#include "base/loaded.h"
#include "base/tensor.h"
#include "ir/op.h"

/* Computes a primitive whose attributes are all constant. `result` comes with its type, shape and memory.
 * Element types are the tensors', not the node's. Returns false if the data is wrong, as for an index out of
 * range. */
typedef bool (*ConstantEvaluator)(const Node *node, const Tensor *operands, Tensor *result);

typedef struct Context {
    Env *env;
    Arena arena;
    DimPool *pool;
    Map strings, sources, ops_by_name, float_steps;
    VEC(OpDef *) ops; /* in order of registration */
    const OpDef *primitives[PRIM_COUNT];
    ConstantEvaluator evaluate;
    LoadedFiles loaded;
} Context;

/* It starts with `primitives`, which are PRIMITIVE_OPS of ir/shapes/primitives.h. `add_builtin_composites` in
 * decomp/catalog.h adds the rest. */
Context *context_new(Env *env, const OpDef *primitives, ConstantEvaluator evaluate);
void context_free(Context *context);

/* Each keeps one copy, for the context's life. A NULL string stays NULL. */
const char *intern(Context *context, const char *string);
const Source *context_add_source(Context *context, const char *name, const char *text, size_t size);

/* Copies the definition, but not what it points to. The name must be new. */
OpDef *context_add_op(Context *context, const OpDef *op);
void context_add_ops(Context *context, const OpDef *ops);
OpDef *context_find_op(const Context *context, const char *name); /* or NULL */
OpDef *context_op(const Context *context, const char *name);      /* or fails, naming the nearest */
int op_attr_index(Env *env, const OpDef *op, const char *name);   /* likewise */
_Noreturn void fail_unknown_op(const Context *context, Status status, const char *name);

#endif
