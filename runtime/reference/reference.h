/* The reference engine runs one primitive at a time on dense tensors, in plain loops with 64-bit
 * accumulators. It defines what each primitive computes. The tests take it as their oracle, constants are
 * folded with it, and a kernel that a target cannot run falls back to it.
 *
 * A node is decoded once, and can then be run on operands of any size. For `slice(x)` that takes every
 * second element of f32[N] from 1 on, at N = 6:
 *
 *     DecodedOp *op = reference_decode(arena, node);     op->parameters are the dims {min(N, 1), 2}
 *     ReferenceCall call = {&x, &y, (int64_t[]){1, 2}};  their values, and a y of 3 elements
 *     reference_run(op, &call);                          y = x[1], x[3], x[5]
 *
 * A run needs only libm. It never allocates and never jumps to a handler: on bad data, such as an index out
 * of range, it returns false and describes the problem. */
#ifndef DIMC_RUNTIME_REFERENCE_REFERENCE_H
#define DIMC_RUNTIME_REFERENCE_REFERENCE_H

#include "ir/graph.h"

typedef struct BoxSettings {
    bool centred, inclusive;
    double decay;
} BoxSettings;

/* A node with its attributes decoded. It does not point into the node's graph. */
typedef struct DecodedOp {
    Primitive primitive;
    Primitive combine; /* of a scatter; PRIM_NONE replaces */
    int operand_count;
    int axis; /* or `batch_dims` */
    int64_t groups;
    bool descending;
    uint64_t stream;   /* of a random key, */
    bool has_own_seed; /* which then is that seed, and the run's seed plays no part */
    Ints axes;         /* or `perm` */
    Dims parameters;   /* the dims in its attributes, whose values each call needs */
    BoxSettings boxes;
} DecodedOp;

/* The parameters are lists with one number for each axis, one list after another in this order. A conv and
 * the windows, which slide, have numbers only for their spatial axes. */
enum { SLICE_STARTS, SLICE_STEPS };
enum { PAD_LOW, PAD_INTERIOR };
enum { SLIDE_STRIDES, SLIDE_DILATIONS, SLIDE_LOW, SLIDE_WINDOW, SLIDE_INPUT_DILATIONS = SLIDE_WINDOW };

DecodedOp *reference_decode(Arena *arena, const Node *node); /* any primitive but input and const */

enum { KERNEL_PROBLEM_SIZE = 160 };

typedef struct ReferenceCall {
    const Tensor *operands; /* dense; as many as the node has */
    Tensor *result;         /* with its type, shape and memory */
    const int64_t *parameters;
    uint64_t seed, draws; /* for a random key: the run's seed, and how many keys this op has given */
    void *scratch;        /* reference_scratch_bytes of it */
    char problem[KERNEL_PROBLEM_SIZE]; /* after false: what is wrong with the data */
} ReferenceCall;

size_t reference_scratch_bytes(const DecodedOp *op, const ReferenceCall *call); /* reads shapes only */
/* The value of the symbol that the op defines, before the result exists. To count its boxes, suppress_boxes
 * must find them. So if the call has a result with room enough, it writes them there, and need not run. */
bool reference_measure(const DecodedOp *op, ReferenceCall *call, int64_t *size);
bool reference_run(const DecodedOp *op, ReferenceCall *call);

/* The place that an index names on an axis of this size, or -1. A negative index wraps once. */
static inline int64_t index_position(DType dtype, Scalar index, int64_t size)
{
    int64_t position = dtype_is_signed(dtype) && index.i < 0 ? index.i + size : index.i;
    return position >= 0 && position < size ? position : -1;
}

void describe_bad_index(char problem[KERNEL_PROBLEM_SIZE], DType dtype, Scalar index, int axis, int64_t size);

/* The context's ConstantEvaluator. It also returns false where a parameter is not constant. */
bool reference_evaluate(const Node *node, const Tensor *operands, Tensor *result);

#endif
