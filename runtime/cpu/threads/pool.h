/* The threads that help an execution with its steps.
 *
 * The caller of `pool_run` opens a round, does the task itself, closes the round, and waits for those helpers
 * that entered it meanwhile. It never waits for a helper to arrive. So a run goes on, only slower, where a
 * thread could not be started, is not scheduled, or was left behind by `fork`. pthreadpool waits for every
 * thread, and hangs in the first and the last case. */
#ifndef DIMC_RUNTIME_CPU_THREADS_POOL_H
#define DIMC_RUNTIME_CPU_THREADS_POOL_H

#include "base/arena.h"

typedef struct Pool Pool;
typedef void (*PoolTask)(void *argument, size_t worker);

/* A pool of `count` workers, of which the caller is the first. The first `pool_run` starts the others. */
Pool *pool_new(Arena *arena, int count);
void pool_stop(Pool *pool);

/* Calls `task` as worker 0 on this thread, and as workers 1 to `count` - 1 on the helpers that come in time.
 * So worker 0 must be able to do all the work, and a helper that comes twice must find nothing left. */
void pool_run(Pool *pool, PoolTask task, void *argument, size_t count);

#endif
