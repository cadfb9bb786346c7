/* Memory only grows, so a run at known sizes allocates nothing. */
#include "runtime/execution.h"

#include "runtime/guard.h"
#include "runtime/kernel/memory.h"
#include "runtime/placement.h"

#include <string.h>
#include <time.h>

typedef struct StageMemory {
    Footprint needed;
    Memory temporary;
} StageMemory;

typedef struct GivenInput {
    InputPlace place;
    Address address; /* in the current run */
} GivenInput;

struct Execution {
    Arena arena;
    Cleanup cleanup;
    const Plan *plan;
    Executor *executor;
    double *seconds; /* by step; NULL without a profile */

    bool bound;
    Tensor *inputs, *outputs;
    GivenInput *given;
    Frame frame;
    Placement *placements;
    StageMemory *stages;
    /* The outputs' blocks, by stage. A run that reads an output of the last run writes to the other side. */
    MemorySet sides[2];
    int side;
};

static void free_deferred(void *execution)
{
    execution_free(execution);
}

Execution *execution_new(Env *env, const Program *program, const ExecutionOptions *options)
{
    const Plan *plan = program->plan;
    Execution *execution = env_alloc(env, sizeof *execution);
    *execution = (Execution){.arena.env = env, .plan = plan, .frame = {env, .seed = options->seed}};
    defer(env, &execution->cleanup, free_deferred, execution);
    Arena *arena = &execution->arena;
    execution->seconds = options->profile ? NEW_ARRAY(arena, double, plan->steps.count) : NULL;
    execution->inputs = NEW_ARRAY(arena, Tensor, plan->signature.input_count);
    execution->given = NEW_ARRAY(arena, GivenInput, plan->signature.input_count);
    execution->outputs = NEW_ARRAY(arena, Tensor, plan->signature.output_count);
    execution->frame.slots = NEW_ARRAY(arena, int64_t, evaluator_slot_count(plan->evaluator));
    execution->frame.addresses = NEW_ARRAY(arena, Address, plan->buffers.count);
    execution->placements = NEW_ARRAY(arena, Placement, plan->buffers.count);
    execution->stages = NEW_ARRAY(arena, StageMemory, plan->stage_count);
    for (int side = 0; side < COUNT(execution->sides); side++)
        execution->sides[side] = memory_set_new(arena, plan->stage_count);
    const ExecutorFunctions *functions = program->target->executor;
    execution->executor = arena_alloc(arena, 1, functions->size);
    *execution->executor = (Executor){functions, plan, &execution->frame};
    functions->start(execution->executor, program->target, arena, options);
    defer_cancel(env, &execution->cleanup);
    return execution;
}

void execution_free(Execution *execution)
{
    if (!execution)
        return;
    Env *env = execution->arena.env;
    Executor *executor = execution->executor;
    if (executor) {
        for (int i = 0; i < execution->plan->stage_count; i++)
            memory_free(executor, &execution->stages[i].temporary);
        for (int side = 0; side < COUNT(execution->sides); side++)
            memory_set_free(executor, &execution->sides[side]);
        executor->functions->stop(executor);
    }
    arena_free(&execution->arena);
    env_free(env, execution);
}

static void bind_stage(Execution *execution, int index)
{
    const Plan *plan = execution->plan;
    const Stage *stage = &plan->stages[index];
    StageMemory *memory = &execution->stages[index];
    Env *env = execution->frame.env;
    Site site = env->site;
    check_stage(env, plan, stage, execution->frame.slots);
    memory->needed = place_buffers(plan, stage, &execution->frame, execution->placements);
    env->site = site;
    execution->executor->functions->bind(execution->executor, stage->steps);
    memory_reserve(execution->executor, &memory->temporary, memory->needed.temporary);
}

/* The shapes of the outputs, as far as they are known in that stage. */
static void describe_outputs(Execution *execution, int stage)
{
    const Plan *plan = execution->plan;
    for (int i = 0; i < plan->signature.output_count; i++) {
        const PlanResult *result = &plan->results[i];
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
    for (int i = 0; i < execution->plan->signature.input_count; i++) {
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
        const Plan *plan = execution->plan;
        execution->bound = false;
        check_inputs(execution->frame.env, plan, execution->inputs, execution->frame.slots);
        for (int i = 0; i < plan->signature.input_count; i++)
            tensor_checked_bytes(execution->frame.env, &execution->inputs[i]);
        bind_stage(execution, 0);
        execution->bound = true;
    }
    describe_outputs(execution, 0);
}

void execution_locate_input(Execution *execution, int input, InputPlace place)
{
    execution->given[input].place = place;
}

static void copy_inputs_in(Execution *execution)
{
    Executor *executor = execution->executor;
    bool reads_own_outputs = false;
    for (int i = 0; i < execution->plan->signature.input_count; i++) {
        GivenInput *given = &execution->given[i];
        const Tensor *input = &execution->inputs[i];
        given->address = executor->functions->copy_in(executor, i, input, given->place);
        reads_own_outputs |= (given->place.on_device || given->address.block == input->data) &&
                             memory_set_holds(&execution->sides[execution->side], input->data);
    }
    execution->side ^= reads_own_outputs;
}

static void locate_buffers(Execution *execution, int stage)
{
    const Plan *plan = execution->plan;
    const StageMemory *memory = &execution->stages[stage];
    void *outputs = memory_set_reserve(execution->executor, &execution->sides[execution->side], stage,
                                       memory->needed.output);
    for (int i = plan->stages[stage].buffers.begin; i < plan->stages[stage].buffers.end; i++) {
        const Buffer *buffer = &plan->buffers.items[i];
        Address *address = &execution->frame.addresses[i];
        switch (buffer->kind) {
        case BUFFER_TEMPORARY:
            *address = (Address){memory->temporary.block, execution->placements[i].offset};
            break;
        case BUFFER_OUTPUT: *address = (Address){outputs, execution->placements[i].offset}; break;
        case BUFFER_CONSTANT: *address = buffer->address; break;
        case BUFFER_INPUT: *address = execution->given[buffer->input].address; break;
        }
    }
}

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static void run_steps(Execution *execution, Section steps)
{
    Executor *executor = execution->executor;
    Env *env = execution->frame.env;
    Site site = env->site;
    for (int i = steps.begin; i < steps.end; i++) {
        double start = execution->seconds ? now() : 0;
        env->site = execution->plan->steps.items[i].kernel.site;
        executor->functions->launch(executor, i);
        if (execution->seconds) {
            executor->functions->finish(executor);
            execution->seconds[i] += now() - start;
        }
    }
    env->site = site;
}

void execution_run(Execution *execution, const Tensor *inputs)
{
    const Plan *plan = execution->plan;
    execution_bind(execution, inputs);
    copy_inputs_in(execution);
    for (int stage = 0; stage < plan->stage_count; stage++) {
        if (stage > 0) {
            /* A failure here may leave no scratch memory, which the first stage counts on. */
            execution->bound = false;
            bind_stage(execution, stage);
            execution->bound = true;
        }
        locate_buffers(execution, stage);
        run_steps(execution, plan->stages[stage].steps);
    }
    describe_outputs(execution, plan->stage_count);
    execution->executor->functions->copy_out(execution->executor, execution->outputs);
}

void execution_wait(Execution *execution)
{
    execution->executor->functions->finish(execution->executor);
}

const Tensor *execution_output(const Execution *execution, int index)
{
    return &execution->outputs[index];
}

size_t execution_arena_bytes(const Execution *execution)
{
    size_t bytes = 0;
    for (int i = 0; i < execution->plan->stage_count; i++)
        bytes += execution->stages[i].needed.temporary + execution->stages[i].needed.output;
    return bytes;
}

double execution_step_seconds(const Execution *execution, int step)
{
    return execution->seconds[step];
}
