/* The routines that pass a kernel on: a formula to its loop, and a dense kernel to the reference engine. */
#include "runtime/cpu/routines.h"
#include "runtime/cpu/loop/gather.h"
#include "runtime/cpu/loop/interpreter.h"
#include "runtime/kernel/fallback.h"

static void *new_tiling(Arena *arena, const Job *job)
{
    return tiling_new(arena, job->detail);
}

static Work bind_loop(const Job *job)
{
    Work work = tiling_bind(job->state, job->frame, job->threads);
    work.scratch_bytes = work.tasks ? interpreter_bytes(job->state) : 0;
    return work;
}

static void run_loop(const Job *job, int64_t begin, int64_t end)
{
    interpreter_run_tasks(interpreter_begin(job->state, job->frame, job->scratch), begin, end);
}

/* An empty loop has seen none of its indices. */
static void finish_loop(const Job *job)
{
    const Tiling *tiling = job->state;
    const Kernel *kernel = job->kernel;
    if (!kernel->formula.lookups || (!atomic_exchange(tiling->found_bad_index, false) && !tiling->is_empty))
        return;
    Env *env = job->frame->env;
    Site site = env->site;
    for (const Instruction *gather = kernel->formula.instructions;
         gather < kernel->formula.instructions + kernel->formula.count; gather++) {
        for (int i = 0, number = gather->first_lookup; i < gather->lookup_count; i++, number++) {
            env->site = kernel->formula.lookups[number].site;
            check_indices(job->frame, &kernel->accesses[gather->access + 1 + i],
                          kernel->formula.lookups[number].axis,
                          job_parameter(job, number * LOOKUP_PARAMETERS + LOOKUP_SIZE));
        }
    }
    env->site = site;
}

const Routine loop_routine = {
    .new_state = new_tiling, .bind = bind_loop, .run = run_loop, .finish = finish_loop};

static void *new_fallback(Arena *arena, const Job *job)
{
    return fallback_new(arena, job->kernel);
}

static Work bind_fallback(const Job *job)
{
    return (Work){.tasks = 1, .scratch_bytes = fallback_bind(job->state, job->frame)};
}

static void run_fallback(const Job *job, int64_t begin, int64_t end)
{
    (void)begin, (void)end;
    Fallback *fallback = job->state;
    for (int i = 0; i < job->kernel->access_count; i++)
        fallback->tensors[i].data = access_pointer(job->frame, &job->kernel->accesses[i]);
    fallback_run(fallback, job->frame, job->scratch);
}

const Routine fallback_routine = {.new_state = new_fallback, .bind = bind_fallback, .run = run_fallback};
const Routine shared_routine = {.new_state = new_fallback, .bind = bind_fallback, .run = run_fallback};
