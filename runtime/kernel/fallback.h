/* Runs a KERNEL_DENSE or a KERNEL_MEASURE on the reference engine, for a target that has no code for it. */
#ifndef DIMC_RUNTIME_KERNEL_FALLBACK_H
#define DIMC_RUNTIME_KERNEL_FALLBACK_H

#include "runtime/kernel/frame.h"

typedef struct Fallback {
    const Kernel *kernel;
    Tensor *tensors; /* one for each access; the target points their data at host memory before a run */
    int64_t *parameters;
    ReferenceCall call;
    uint64_t seedings; /* the frame's at the last run */
} Fallback;

/* Marks a step as one that falls back, unless the planner has given a reason already. */
void fallback_mark(Plan *plan, Step *step, const char *target);

Fallback *fallback_new(Arena *arena, const Kernel *kernel);
/* Gives the tensors their shapes, and returns how much scratch memory a run needs. */
size_t fallback_bind(Fallback *fallback, const Frame *frame);
/* A measure leaves its size in the frame. Fails on bad data. */
void fallback_run(Fallback *fallback, const Frame *frame, void *scratch);

#endif
