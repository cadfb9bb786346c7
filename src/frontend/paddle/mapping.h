/* One op of a Paddle program, as its mapping sees it. */
#ifndef DIMC_FRONTEND_PADDLE_MAPPING_H
#define DIMC_FRONTEND_PADDLE_MAPPING_H

#include "ir/ops.h"

#include <jansson.h>

/* A numbered value: a tensor, or a list of tensors. Behind an unsupported op it is neither. */
typedef struct Slot {
    Value tensor;
    Values list;
    bool is_list;
} Slot;

typedef struct PaddleOp {
    Graph *graph;
    Arena *arena;
    const struct PaddleMapping *mapping;
    const json_t *json;
    int operand_count, result_count;
    Slot **operands; /* NULL where one is absent */
    Slot *results;   /* a mapping may leave out those that Paddle keeps only for training */
} PaddleOp;

typedef struct PaddleMapping {
    const char *name;           /* NULL ends a table; the in-place form "name_" maps alike */
    Value (*map)(PaddleOp *op); /* gives the first result, or NULL if it has set the results itself */
    const char *core;           /* the op of ours that `map` builds, where one function serves several */
} PaddleMapping;

extern const PaddleMapping PADDLE_MATH_OPS[], PADDLE_TENSOR_OPS[], PADDLE_INDEX_OPS[], PADDLE_LAYER_OPS[],
    PADDLE_IMAGE_OPS[];

/* Fails as unsupported, with "op (what)" for the list of all such ops. */
_Noreturn void paddle_unsupported(const PaddleOp *op, const char *what);

/* Operands. */
Value paddle_tensor(const PaddleOp *op, int index);
Value paddle_optional(const PaddleOp *op, int index); /* or NULL */
Values paddle_list(const PaddleOp *op, int index);    /* not empty */
bool paddle_has_operand(const PaddleOp *op, int index);
void paddle_set_result(PaddleOp *op, int index, Value value);
Value paddle_set_results(PaddleOp *op, Values values); /* returns NULL */
Value paddle_set_list(PaddleOp *op, Values list);      /* as the first result; returns NULL */
DType paddle_result_dtype(const PaddleOp *op);

/* Attributes. A missing one gives the fallback, or an empty list. */
bool paddle_has_attr(const PaddleOp *op, const char *name);
int64_t paddle_int(const PaddleOp *op, const char *name, int64_t fallback);
double paddle_float(const PaddleOp *op, const char *name, double fallback);
bool paddle_bool(const PaddleOp *op, const char *name, bool fallback);
const char *paddle_string(const PaddleOp *op, const char *name, const char *fallback);
bool paddle_string_is(const PaddleOp *op, const char *name, const char *wanted);
Ints paddle_ints(const PaddleOp *op, const char *name);
Floats paddle_floats(const PaddleOp *op, const char *name);
Scalar paddle_scalar(const PaddleOp *op, const char *name, DType dtype);
Value paddle_constant(const PaddleOp *op, const char *name, DType dtype, Ints shape);
bool paddle_channels_last(const PaddleOp *op);

/* A setting that is the operand `index` where the op has that, and else the attribute `name`.
 * A size that only a run can tell becomes a data-dependent symbol. */
Dims paddle_sizes(const PaddleOp *op, int index, const char *name);
Ints paddle_constants(const PaddleOp *op, int index, const char *name);
int64_t paddle_one_constant(const PaddleOp *op, int index, const char *name);
Value paddle_number(const PaddleOp *op, int index, const char *name, DType dtype); /* a scalar */

/* The stored type of a result, {"%": number, "TT": type}. Dynamic dims are -1. False for any other kind of
 * value. */
bool paddle_stored_type(Env *env, const json_t *result, Tensor *type);

#endif
