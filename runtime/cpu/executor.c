#include "runtime/cpu/executor.h"

#include "runtime/cpu/routines.h"
#include "runtime/cpu/threads/workers.h"
#include "runtime/kernel/memory.h"

#include <string.h>

typedef struct BoundStep {
    void *state;
    Work work;
} BoundStep;

typedef struct CpuExecutor {
    Executor base;
    Workers workers;
    BoundStep *steps;
    Memory scratch; /* for all threads, and as large as any step needs */
} CpuExecutor;

static Job job_of(const CpuExecutor *cpu, int index)
{
    const Step *step = &cpu->base.plan->steps.items[index];
    const CpuCode *code = step->code;
    return (Job){code->routine,   &step->kernel,      code->detail,      cpu->steps[index].state,
                 cpu->base.frame, cpu->scratch.block, cpu->workers.count};
}

static void start(Executor *executor, const Target *target, Arena *arena, const ExecutionOptions *options)
{
    (void)target;
    CpuExecutor *cpu = (CpuExecutor *)executor;
    cpu->workers = workers_new(arena, options);
    cpu->steps = NEW_ARRAY(arena, BoundStep, executor->plan->steps.count);
    for (int i = 0; i < executor->plan->steps.count; i++) {
        Job job = job_of(cpu, i);
        if (job.routine->new_state)
            cpu->steps[i].state = job.routine->new_state(arena, &job);
    }
}

static void stop(Executor *executor)
{
    CpuExecutor *cpu = (CpuExecutor *)executor;
    workers_free(&cpu->workers);
    memory_free(executor, &cpu->scratch);
}

static void *allocate(Executor *executor, size_t size)
{
    return env_alloc_buffer(executor->frame->env, size);
}

static void release(Executor *executor, void *block)
{
    env_free(executor->frame->env, block);
}

static void bind(Executor *executor, Section steps)
{
    CpuExecutor *cpu = (CpuExecutor *)executor;
    Env *env = executor->frame->env;
    Site site = env->site;
    size_t scratch = 0;
    for (int i = steps.begin; i < steps.end; i++) {
        Job job = job_of(cpu, i);
        Work *work = &cpu->steps[i].work;
        env->site = job.kernel->site;
        *work = job.routine->bind ? job.routine->bind(&job) : (Work){.tasks = 1};
        if (!work->tasks)
            continue;
        check_scratch_size(env, work->scratch_bytes);
        size_t needed = aligned_size(work->scratch_bytes) * (size_t)workers_for(&cpu->workers, work);
        scratch = MAX(scratch, needed);
    }
    env->site = site;
    memory_reserve(executor, &cpu->scratch, scratch);
}

/* An empty input may have no address, but routines count on one. */
static Address copy_in(Executor *executor, int input, const Tensor *tensor, InputPlace place)
{
    (void)input, (void)place;
    return (Address){tensor->data ? tensor->data : executor, 0};
}

static void launch(Executor *executor, int step)
{
    CpuExecutor *cpu = (CpuExecutor *)executor;
    Job job = job_of(cpu, step);
    workers_run(&cpu->workers, &job, &cpu->steps[step].work);
    if (job.routine->finish)
        job.routine->finish(&job);
}

static void read_bytes(Executor *executor, void *to, Address from, size_t size)
{
    (void)executor;
    memcpy(to, (const char *)from.block + from.offset, size);
}

static void copy_bytes(Executor *executor, Address to, Address from, size_t size)
{
    read_bytes(executor, (char *)to.block + to.offset, from, size);
}

static void finish(Executor *executor)
{
    (void)executor; /* a launch returns only when its step has ended */
}

static void copy_out(Executor *executor, Tensor *outputs)
{
    for (int i = 0; i < executor->plan->entry->signature.output_count; i++)
        outputs[i].data = access_pointer(executor->frame, &executor->plan->entry->results[i].access);
}

static bool trim(Executor *executor)
{
    memory_free(executor, &((CpuExecutor *)executor)->scratch);
    return false;
}

const ExecutorFunctions cpu_executor = {sizeof(CpuExecutor),
                                        start,
                                        stop,
                                        allocate,
                                        release,
                                        bind,
                                        copy_in,
                                        launch,
                                        copy_bytes,
                                        read_bytes,
                                        finish,
                                        copy_out,
                                        trim,
                                        .in_host_memory = true};
