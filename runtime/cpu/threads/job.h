/* The CPU runs a kernel with a routine, which cuts it into tasks that any thread can run in any order. */
#ifndef DIMC_RUNTIME_CPU_THREADS_JOB_H
#define DIMC_RUNTIME_CPU_THREADS_JOB_H

#include "runtime/kernel/blocks.h"
#include "runtime/kernel/frame.h"

/* What a kernel amounts to at the bound sizes. */
typedef struct Work {
    int64_t tasks;
    size_t scratch_bytes; /* for each thread */
    double cost;          /* about the number of cycles, to judge whether threads repay */
} Work;

/* A kernel at work on one thread. */
typedef struct Job {
    const struct Routine *routine;
    const Kernel *kernel;
    const void *detail; /* what compiling has prepared for the routine; it never changes */
    void *state;        /* what a bind has prepared; each execution has its own */
    const Frame *frame;
    void *scratch;
    int threads; /* that the execution has */
} Job;

typedef struct Routine {
    void *(*new_state)(Arena *arena, const Job *job); /* once an execution; may be NULL */
    Work (*bind)(const Job *job);                     /* reads no data; NULL for one task without scratch */
    /* Runs the tasks from `begin` up to `end`. A single task is on the caller's thread, and may fail. */
    void (*run)(const Job *job, int64_t begin, int64_t end);
    void (*finish)(
        const Job *job); /* on the caller's thread, also without tasks; may fail, and may be NULL */
    bool any_alignment;  /* it reads its operands as bytes */
} Routine;

static inline int64_t job_parameter(const Job *job, int index)
{
    return kernel_parameter(job->frame, job->kernel, index);
}

#endif
