/* The reference kernels: one primitive at a time, in plain loops with wide accumulators. They are the oracle,
 * the constant folder and the fused engine's fallback. They need only libm, never allocate and never fail by
 * jump. */
#ifndef DIMC_RUNTIME_REFERENCE_H
#define DIMC_RUNTIME_REFERENCE_H

#include "ir/graph.h"

/* A node with its attributes decoded. It does not point into the node's graph. */
typedef struct DecodedOp {
    Primitive primitive;
    Primitive combine; /* of a scatter; PRIM_NONE replaces */
    int operand_count;
    int axis; /* or `batch_dims` */
    int64_t groups;
    bool descending;
    Ints axes;       /* or `perm` */
    Dims parameters; /* the dims in its attributes, whose values each call needs */
} DecodedOp;

/* The lists among the parameters, each with one number an axis, in this order. */
enum { SLICE_STARTS, SLICE_STEPS };
enum { PAD_LOW, PAD_INTERIOR };
enum { SLIDE_STRIDES, SLIDE_DILATIONS, SLIDE_LOW, SLIDE_WINDOW, SLIDE_INPUT_DILATIONS = SLIDE_WINDOW };

DecodedOp *reference_decode(Arena *arena, const Node *node); /* any primitive but input and const */

enum { KERNEL_PROBLEM_SIZE = 160 };

typedef struct ReferenceCall {
    const Tensor *operands; /* dense; as many as the node has */
    Tensor *result;         /* with its type, shape and memory */
    const int64_t *parameters;
    void *scratch;                     /* reference_scratch_bytes of it */
    char problem[KERNEL_PROBLEM_SIZE]; /* after false: what is wrong with the data */
} ReferenceCall;

size_t reference_scratch_bytes(const DecodedOp *op, const ReferenceCall *call); /* reads shapes only */
/* For nonzero and extent: the value of the symbol that they define, before the result exists. */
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
