/* Sharing the tasks of a step among threads. */
#ifndef DIMC_RUNTIME_CPU_THREADS_WORKERS_H
#define DIMC_RUNTIME_CPU_THREADS_WORKERS_H

#include "runtime/cpu/threads/job.h"
#include "runtime/cpu/threads/pool.h"
#include "runtime/kernel/target.h"

typedef struct Workers {
    int count;
    ParallelFor parallel_for; /* the host's, or NULL */
    void *user;
    Pool *pool;
} Workers;

Workers workers_new(Arena *arena, const ExecutionOptions *options);
void workers_free(Workers *workers);

/* How many of them the work repays. Each needs its own scratch, `aligned_size(work->scratch_bytes)` apart. */
int workers_for(const Workers *workers, const Work *work);
void workers_run(Workers *workers, const Job *job, const Work *work);

#endif
