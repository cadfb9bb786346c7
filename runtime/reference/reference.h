/* The reference kernels: one primitive at a time, in plain loops with wide accumulators. They are the oracle,
 * the constant folder and the fused engine's fallback. They need only libm, never allocate and never fail by
 * jump. */
#ifndef DIMC_RUNTIME_REFERENCE_H
#define DIMC_RUNTIME_REFERENCE_H

#include "ir/graph.h"

/* A node with its attributes decoded. It does not point into the node's graph. */
typedef struct ReferenceKernel ReferenceKernel;

ReferenceKernel *reference_prepare(Arena *arena, const Node *node); /* any primitive but input and const */
/* The dims in its attributes, whose values each call needs. */
Dims reference_parameters(const ReferenceKernel *kernel);

enum { KERNEL_PROBLEM_SIZE = 160 };

typedef struct KernelCall {
    const Tensor *operands; /* dense; as many as the node has */
    Tensor *result;         /* with its type, shape and memory */
    const int64_t *parameters;
    void *scratch;                     /* reference_scratch_bytes of it */
    char problem[KERNEL_PROBLEM_SIZE]; /* after false: what is wrong with the data */
} KernelCall;

size_t reference_scratch_bytes(const ReferenceKernel *kernel, const KernelCall *call); /* reads shapes only */
/* For nonzero and extent: the value of the symbol that they define, before the result exists. */
bool reference_measure(const ReferenceKernel *kernel, KernelCall *call, int64_t *size);
bool reference_run(const ReferenceKernel *kernel, KernelCall *call);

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
