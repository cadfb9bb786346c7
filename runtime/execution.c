/* Binds a program to sizes and runs it. Memory only grows, so a run at known sizes allocates nothing. */
#include "runtime/cpu/workers.h"
#include "runtime/memory.h"
#include "runtime/kernel/plan.h"

#include <string.h>
#include <time.h>

typedef struct StageMemory {
    Footprint needed;
    Memory temporary;
} StageMemory;

typedef struct BoundStep {
    void *state;
    Work work;
    double seconds;
} BoundStep;

struct Execution {
    Arena arena;
    Cleanup cleanup;
    const Program *program;
    Workers workers;
    bool profile;

    bool bound;
    Tensor *inputs, *outputs;
    Frame frame;
    BoundStep *steps;
    Placement *placements;
    StageMemory *stages;
    Memory scratch;
    Shelf shelves[2]; /* of the outputs, by stage: while a run reads the last one's, it writes to the other
                         side */
    int side;
};

static void free_deferred(void *execution)
{
    execution_free(execution);
}

Execution *execution_new(Env *env, const Program *program, const ExecutionOptions *options)
{
    Execution *execution = env_alloc(env, sizeof *execution);
    *execution = (Execution){.arena.env = env, .program = program, .profile = options->profile};
    execution->workers = workers_new(options);
    defer(env, &execution->cleanup, free_deferred, execution);
    Arena *arena = &execution->arena;
    execution->inputs = NEW_ARRAY(arena, Tensor, program->signature.input_count);
    execution->outputs = NEW_ARRAY(arena, Tensor, program->signature.output_count);
    execution->frame = (Frame){.env = env, .threads = execution->workers.count};
    execution->frame.slots = NEW_ARRAY(arena, int64_t, evaluator_slot_count(program->evaluator));
    execution->frame.addresses = NEW_ARRAY(arena, char *, program->buffers.count);
    execution->placements = NEW_ARRAY(arena, Placement, program->buffers.count);
    execution->stages = NEW_ARRAY(arena, StageMemory, program->stage_count);
    for (int side = 0; side < COUNT(execution->shelves); side++)
        execution->shelves[side] = shelf_new(arena, program->stage_count);
    execution->steps = NEW_ARRAY(arena, BoundStep, program->steps.count);
    for (int i = 0; i < program->steps.count; i++) {
        const Step *step = &program->steps.items[i];
        if (step->kind->new_state)
            execution->steps[i].state = step->kind->new_state(arena, step);
    }
    defer_cancel(env, &execution->cleanup);
    return execution;
}

void execution_free(Execution *execution)
{
    if (!execution)
        return;
    Env *env = execution->arena.env;
    workers_free(&execution->workers);
    for (int i = 0; execution->stages && i < execution->program->stage_count; i++)
        env_free(env, execution->stages[i].temporary.bytes);
    for (int side = 0; side < COUNT(execution->shelves); side++)
        shelf_free(env, &execution->shelves[side]);
    env_free(env, execution->scratch.bytes);
    arena_free(&execution->arena);
    env_free(env, execution);
}

static Job job_of(Execution *execution, int step)
{
    return (Job){&execution->program->steps.items[step], execution->steps[step].state, &execution->frame,
                 execution->scratch.bytes};
}

/* Returns the scratch memory that they need. */
static size_t bind_steps(Execution *execution, Range steps)
{
    Env *env = execution->frame.env;
    size_t scratch = 0;
    for (int i = steps.begin; i < steps.end; i++) {
        Job job = job_of(execution, i);
        Work *work = &execution->steps[i].work;
        env->site = job.step->site;
        *work = job.step->kind->bind ? job.step->kind->bind(&job) : (Work){.tasks = 1};
        if (!work->tasks)
            continue;
        if (work->scratch_bytes >= (size_t)MAX_TENSOR_BYTES)
            fail(env, "a kernel's working memory passes the limit of %lld bytes",
                 (long long)MAX_TENSOR_BYTES);
        size_t needed = aligned_size(work->scratch_bytes) * (size_t)workers_for(&execution->workers, work);
        scratch = MAX(scratch, needed);
    }
    return scratch;
}

static void bind_stage(Execution *execution, int index)
{
    const Program *program = execution->program;
    const Stage *stage = &program->stages[index];
    StageMemory *memory = &execution->stages[index];
    Env *env = execution->frame.env;
    Site site = env->site;
    check_stage(env, program, stage, execution->frame.slots);
    memory->needed = place_buffers(program, stage, &execution->frame, execution->placements);
    size_t scratch = bind_steps(execution, stage->steps);
    env->site = site;
    memory_reserve(env, &memory->temporary, memory->needed.temporary);
    memory_reserve(env, &execution->scratch, scratch);
}

/* The shapes of the outputs, as far as they are known in that stage. */
static void describe_outputs(Execution *execution, int stage)
{
    const Program *program = execution->program;
    for (int i = 0; i < program->signature.output_count; i++) {
        const Result *result = &program->results[i];
        Tensor *output = &execution->outputs[i];
        output->dtype = result->access.dtype;
        output->rank = result->access.rank;
        for (int axis = 0; axis < output->rank; axis++)
            output->shape[axis] =
                result->stages[axis] > stage ? -1 : execution->frame.slots[result->access.shape[axis]];
    }
}

/* Copies them, since they may be this execution's own outputs. Returns whether it is bound to their shapes.
 */
static bool take_inputs(Execution *execution, const Tensor *inputs)
{
    bool same = execution->bound;
    for (int i = 0; i < execution->program->signature.input_count; i++) {
        Tensor *kept = &execution->inputs[i];
        same = same && kept->dtype == inputs[i].dtype && kept->rank == inputs[i].rank &&
               memcmp(kept->shape, inputs[i].shape, (size_t)kept->rank * sizeof(int64_t)) == 0;
        *kept = inputs[i];
    }
    return same;
}

void execution_bind(Execution *execution, const Tensor *inputs)
{
    if (!take_inputs(execution, inputs)) {
        const Program *program = execution->program;
        execution->bound = false;
        check_inputs(execution->frame.env, program, execution->inputs, execution->frame.slots);
        for (int i = 0; i < program->signature.input_count; i++)
            tensor_checked_bytes(execution->frame.env, &execution->inputs[i]);
        bind_stage(execution, 0);
        execution->bound = true;
    }
    describe_outputs(execution, 0);
}

static bool reads_own_outputs(Execution *execution)
{
    for (int i = 0; i < execution->program->signature.input_count; i++)
        if (shelf_holds(&execution->shelves[execution->side], execution->inputs[i].data))
            return true;
    return false;
}

static void locate_buffers(Execution *execution, int stage)
{
    const Program *program = execution->program;
    StageMemory *memory = &execution->stages[stage];
    char *outputs = shelf_reserve(execution->frame.env, &execution->shelves[execution->side], stage,
                                  memory->needed.output);
    for (int i = program->stages[stage].buffers.begin; i < program->stages[stage].buffers.end; i++) {
        const Buffer *buffer = &program->buffers.items[i];
        char **address = &execution->frame.addresses[i];
        switch (buffer->kind) {
        case BUFFER_TEMPORARY: *address = memory->temporary.bytes + execution->placements[i].offset; break;
        case BUFFER_OUTPUT: *address = outputs + execution->placements[i].offset; break;
        case BUFFER_CONSTANT: *address = (char *)buffer->data; break;
        case BUFFER_INPUT:
            /* An empty input may have no address, but kernels may count on one. */
            *address = execution->inputs[buffer->input].data;
            *address = *address ? *address : memory->temporary.bytes;
            break;
        }
    }
}

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static void run_steps(Execution *execution, Range steps)
{
    Env *env = execution->frame.env;
    Site site = env->site;
    for (int i = steps.begin; i < steps.end; i++) {
        Job job = job_of(execution, i);
        double start = execution->profile ? now() : 0;
        env->site = job.step->site;
        workers_run(&execution->workers, &job, &execution->steps[i].work);
        if (execution->profile)
            execution->steps[i].seconds += now() - start;
    }
    env->site = site;
}

void execution_run(Execution *execution, const Tensor *inputs)
{
    const Program *program = execution->program;
    execution_bind(execution, inputs);
    if (reads_own_outputs(execution))
        execution->side = !execution->side;
    for (int stage = 0; stage < program->stage_count; stage++) {
        if (stage > 0) {
            /* A failure here may leave no scratch memory, which the first stage counts on. */
            execution->bound = false;
            bind_stage(execution, stage);
            execution->bound = true;
        }
        locate_buffers(execution, stage);
        run_steps(execution, program->stages[stage].steps);
    }
    describe_outputs(execution, program->stage_count);
    for (int i = 0; i < program->signature.output_count; i++)
        execution->outputs[i].data = access_address(&execution->frame, &program->results[i].access);
}

const Tensor *execution_output(const Execution *execution, int index)
{
    return &execution->outputs[index];
}

size_t execution_arena_bytes(const Execution *execution)
{
    size_t bytes = 0;
    for (int i = 0; i < execution->program->stage_count; i++)
        bytes += execution->stages[i].needed.temporary + execution->stages[i].needed.output;
    return bytes;
}

KernelProfile execution_profile(const Execution *execution, int kernel)
{
    const Step *step = &execution->program->steps.items[kernel];
    return (KernelProfile){step->name, step->sources, execution->steps[kernel].seconds};
}
