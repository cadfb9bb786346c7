/* Workers claim the tasks of a step from atomic counters, on the host's threads or on a pool. */
#include "runtime/cpu/threads/workers.h"

#include "runtime/cpu/threads/processors.h"

#include <stdatomic.h>

enum {
    MAX_THREADS = 256,
    CYCLES_FOR_A_THREAD = 12000, /* with less work than this, a thread costs more than it saves */
    CLAIMS_FOR_A_THREAD = 8,
    CACHE_LINE = 64,
};

Workers workers_new(Arena *arena, const ExecutionOptions *options)
{
    int wanted = options->threads > 0 ? options->threads : processor_count(),
        count = MIN(wanted, MAX_THREADS);
    return (Workers){count, options->parallel_for, options->user, pool_new(arena, count)};
}

void workers_free(Workers *workers)
{
    if (workers->pool)
        pool_stop(workers->pool);
}

int workers_for(const Workers *workers, const Work *work)
{
    double repaid = MIN(work->cost / CYCLES_FOR_A_THREAD, (double)work->tasks);
    return (int)MAX(1, MIN(repaid, workers->count));
}

/* Each worker starts on a share of its own, which keeps neighbouring tasks in one cache from step to step.
 * Then it helps with the others' shares. */
typedef struct Share {
    _Alignas(CACHE_LINE) _Atomic int64_t next;
    int64_t end;
} Share;

/* A host's pool orders its threads' memory itself, but maybe where ThreadSanitizer cannot see it. `pending`
 * says it again: it is set after the step's inputs are written, and each worker counts it down after its
 * results are. */
typedef struct Team {
    _Atomic size_t pending;
    const Job *job;
    size_t scratch_size;
    int64_t claim; /* the tasks that are taken at once */
    size_t count;
    Share shares[MAX_THREADS];
} Team;

static void work_in_team(void *argument, size_t worker)
{
    Team *team = argument;
    (void)atomic_load_explicit(&team->pending, memory_order_acquire);
    Job job = *team->job;
    job.scratch = (char *)job.scratch + worker * team->scratch_size;
    for (size_t i = 0; i < team->count; i++) {
        Share *share = &team->shares[(worker + i) % team->count];
        for (;;) {
            int64_t begin = atomic_fetch_add_explicit(&share->next, team->claim, memory_order_relaxed);
            if (begin >= share->end)
                break;
            job.routine->run(&job, begin, MIN(begin + team->claim, share->end));
        }
    }
    atomic_fetch_sub_explicit(&team->pending, 1, memory_order_release);
}

static void run_team(Workers *workers, Team *team)
{
    atomic_store_explicit(&team->pending, team->count, memory_order_release);
    if (workers->parallel_for)
        workers->parallel_for(workers->user, work_in_team, team, team->count);
    else
        pool_run(workers->pool, work_in_team, team, team->count);
    (void)atomic_load_explicit(&team->pending, memory_order_acquire);
}

void workers_run(Workers *workers, const Job *job, const Work *work)
{
    int count = workers_for(workers, work);
    if (count == 1) {
        if (work->tasks)
            job->routine->run(job, 0, work->tasks);
        return;
    }
    Team team;
    team.job = job;
    team.scratch_size = aligned_size(work->scratch_bytes);
    team.claim = MAX(1, work->tasks / count / CLAIMS_FOR_A_THREAD);
    team.count = (size_t)count;
    for (int i = 0; i < count; i++) {
        atomic_init(&team.shares[i].next, work->tasks * i / count);
        team.shares[i].end = work->tasks * (i + 1) / count;
    }
    run_team(workers, &team);
}
