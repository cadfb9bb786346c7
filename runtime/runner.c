/* Memory only grows, so a run at known sizes allocates nothing. */
#include "runtime/runner.h"

#include "base/float_text.h"
#include "runtime/control.h"
#include "runtime/guard.h"
#include "runtime/host_op.h"

#include <string.h>
#include <time.h>

static Activation activation_new(Arena *arena, const Procedure *procedure)
{
    const Signature *signature = &procedure->signature;
    Activation activation = {
        .procedure = procedure,
        .inputs = NEW_ARRAY(arena, Tensor, signature->input_count),
        .input_addresses = NEW_ARRAY(arena, Address, signature->input_count),
        .stages = NEW_ARRAY(arena, StageState, procedure->stage_count),
        .collections = NEW_ARRAY(arena, Collection, procedure->number ? signature->output_count : 0)};
    for (int side = 0; side < COUNT(activation.sides); side++)
        activation.sides[side] = memory_set_new(arena, procedure->stage_count);
    for (int i = 0; i < procedure->stage_count; i++)
        activation.stages[i].sizes = NEW_ARRAY(arena, int64_t, procedure->stages[i].bound_slots.count);
    return activation;
}

void runner_start(Runner *runner, Arena *arena, const Plan *plan, const Target *target,
                  const ExecutionOptions *options)
{
    *runner = (Runner){.plan = plan, .frame = {arena->env, .seed = options->seed}, .options = *options};
    runner->seconds = options->profile ? NEW_ARRAY(arena, double, plan->steps.count) : NULL;
    runner->frame.slots = NEW_ARRAY(arena, int64_t, plan->sizes.count);
    runner->frame.addresses = NEW_ARRAY(arena, Address, plan->buffers.count);
    runner->destinations = NEW_ARRAY(arena, Address, plan->buffers.count);
    runner->placements = NEW_ARRAY(arena, Placement, plan->buffers.count);
    runner->activations = NEW_ARRAY(arena, Activation, plan->procedures.count);
    for (int i = 0; i < plan->procedures.count; i++)
        runner->activations[i] = activation_new(arena, plan->procedures.items[i]);
    const ExecutorFunctions *functions = target->executor;
    runner->executor = arena_alloc(arena, 1, functions->size);
    *runner->executor = (Executor){functions, plan, &runner->frame};
    functions->start(runner->executor, target, arena, options);
}

static void activation_free(Executor *executor, Activation *activation)
{
    const Procedure *procedure = activation->procedure;
    for (int i = 0; i < procedure->stage_count; i++)
        memory_free(executor, &activation->stages[i].temporary);
    for (int side = 0; side < COUNT(activation->sides); side++)
        memory_set_free(executor, &activation->sides[side]);
    for (int i = 0; procedure->number && i < procedure->signature.output_count; i++)
        memory_free(executor, &activation->collections[i].memory);
}

void runner_stop(Runner *runner)
{
    if (!runner->executor)
        return;
    for (int i = 0; i < runner->plan->procedures.count; i++)
        activation_free(runner->executor, &runner->activations[i]);
    runner->executor->functions->stop(runner->executor);
}

void runner_trim(Runner *runner)
{
    for (int i = 0; i < runner->plan->procedures.count; i++)
        activation_free(runner->executor, &runner->activations[i]);
    runner->executor->functions->trim(runner->executor);
    runner->is_binding = true;
    runner_recover(runner);
}

/* A bind that failed may have left no scratch memory, which every stage counts on. */
void runner_recover(Runner *runner)
{
    for (int i = 0; runner->is_binding && i < runner->plan->procedures.count; i++) {
        Activation *activation = &runner->activations[i];
        activation->checked = false;
        for (int stage = 0; stage < activation->procedure->stage_count; stage++)
            activation->stages[stage].bound = false;
    }
    runner->is_binding = false;
}

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

void runner_start_clock(Runner *runner)
{
    runner->deadline = runner->options.timeout > 0 ? now() + runner->options.timeout : 0;
}

void runner_check_cancelled(const Runner *runner)
{
    Env *env = runner->frame.env;
    if (runner->options.cancelled && atomic_load_explicit(runner->options.cancelled, memory_order_relaxed)) {
        atomic_store(runner->options.cancelled, false);
        fail_as(env, STATUS_CANCELLED, "the run was cancelled");
    }
    if (runner->options.should_stop && runner->options.should_stop(runner->options.stop_user))
        fail_as(env, STATUS_CANCELLED, "the run was cancelled");
    if (runner->deadline > 0 && now() > runner->deadline) {
        char seconds[FLOAT_TEXT_SIZE];
        fail_as(env, STATUS_CANCELLED, "the run took longer than its timeout of %s s",
                format_float(seconds, runner->options.timeout, false));
    }
}

size_t runner_arena_bytes(const Runner *runner)
{
    size_t bytes = 0;
    for (int number = 0; number < runner->plan->procedures.count; number++) {
        const Activation *activation = &runner->activations[number];
        size_t sides = activation->sides[1].blocks->block && number ? 2 : 1;
        for (int i = 0; i < activation->procedure->stage_count; i++)
            bytes += activation->stages[i].needed.temporary + sides * activation->stages[i].needed.output;
        for (int i = 0; number && i < activation->procedure->signature.output_count; i++)
            bytes += activation->collections[i].used;
    }
    return bytes;
}

void activation_set_shape(Activation *activation, int input, const Tensor *shape)
{
    Tensor *kept = &activation->inputs[input];
    size_t size = (size_t)shape->rank * sizeof *shape->shape;
    if (kept->dtype == shape->dtype && kept->rank == shape->rank &&
        memcmp(kept->shape, shape->shape, size) == 0)
        return;
    activation->checked = false;
    kept->dtype = shape->dtype;
    kept->rank = shape->rank;
    memcpy(kept->shape, shape->shape, size);
}

/* Notes the sizes that the stage now has, and returns whether it is bound to them already. */
static bool keeps_its_sizes(const Stage *stage, StageState *state, const int64_t *slots)
{
    for (int i = 0; i < stage->bound_slots.count; i++) {
        state->bound &= state->sizes[i] == slots[stage->bound_slots.items[i]];
        state->sizes[i] = slots[stage->bound_slots.items[i]];
    }
    return state->bound;
}

/* A trip that only reads another row changes offsets alone, so it costs no bind. */
static void bind_stage(Runner *runner, Activation *activation, int index)
{
    const Stage *stage = &activation->procedure->stages[index];
    StageState *state = &activation->stages[index];
    Env *env = runner->frame.env;
    check_stage(env, activation->procedure, stage, runner->frame.slots);
    if (keeps_its_sizes(stage, state, runner->frame.slots))
        return;
    Site site = env->site;
    state->needed = place_buffers(runner->plan, stage, &runner->frame, runner->placements);
    env->site = site;
    runner->is_binding = true;
    runner->executor->functions->bind(runner->executor, stage->steps);
    memory_reserve(runner->executor, &state->temporary, state->needed.temporary);
    runner->is_binding = false;
    state->bound = true;
}

void activation_bind(Runner *runner, Activation *activation)
{
    if (activation->checked)
        return;
    const Procedure *procedure = activation->procedure;
    check_inputs(runner->frame.env, procedure, activation->inputs, runner->frame.slots);
    for (int i = 0; procedure->number == 0 && i < procedure->signature.input_count; i++)
        tensor_checked_bytes(runner->frame.env, &activation->inputs[i]);
    bind_stage(runner, activation, 0);
    activation->checked = true;
}

/* An output of the entry that has a destination takes no room in the block. */
static size_t place_outputs(Runner *runner, const Activation *activation, int stage)
{
    if (activation->procedure->number)
        return activation->stages[stage].needed.output;
    Section buffers = activation->procedure->stages[stage].buffers;
    size_t size = 0;
    for (int i = buffers.begin; i < buffers.end; i++) {
        if (runner->plan->buffers.items[i].kind != BUFFER_OUTPUT || runner->destinations[i].block)
            continue;
        runner->placements[i].offset = size;
        size += runner->placements[i].size;
    }
    return size;
}

static void locate_buffers(Runner *runner, Activation *activation, int stage)
{
    const StageState *state = &activation->stages[stage];
    Section buffers = activation->procedure->stages[stage].buffers;
    void *outputs = memory_set_reserve(runner->executor, &activation->sides[activation->side], stage,
                                       place_outputs(runner, activation, stage));
    for (int i = buffers.begin; i < buffers.end; i++) {
        const Buffer *buffer = &runner->plan->buffers.items[i];
        Address *address = &runner->frame.addresses[i], *destination = &runner->destinations[i];
        switch (buffer->kind) {
        case BUFFER_TEMPORARY:
        case BUFFER_OUTPUT: {
            void *block = buffer->kind == BUFFER_OUTPUT ? outputs : state->temporary.block;
            *address = destination->block ? *destination : (Address){block, runner->placements[i].offset};
            break;
        }
        case BUFFER_CONSTANT: *address = buffer->address; break;
        case BUFFER_INPUT: *address = activation->input_addresses[buffer->input]; break;
        case BUFFER_LOCAL:
            *address = (Address){state->temporary.block, 0};
            break; /* until its chain moves it */
        case BUFFER_RESULT: break;
        }
    }
}

static bool carries_in_place(const Frame *frame, const Kernel *kernel)
{
    if (!kernel->is_carry)
        return false;
    Address from = frame->addresses[kernel->accesses[0].buffer],
            to = frame->addresses[kernel->accesses[1].buffer];
    return from.block == to.block && from.offset == to.offset;
}

static void run_step(Runner *runner, int index)
{
    const Kernel *kernel = &runner->plan->steps.items[index].kernel;
    runner->frame.env->site = kernel->site;
    runner_check_cancelled(runner);
    if (kernel->control)
        (kernel->control->host ? host_op_run : control_run)(runner, kernel);
    else if (!carries_in_place(&runner->frame, kernel))
        runner->executor->functions->launch(runner->executor, index);
}

/* A control step's own time leaves out that of the steps inside it. */
static void time_step(Runner *runner, int index)
{
    double start = now(), timed = runner->timed;
    run_step(runner, index);
    runner->executor->functions->finish(runner->executor);
    double own = now() - start - (runner->timed - timed);
    runner->seconds[index] += own;
    runner->timed += own;
}

void activation_run(Runner *runner, Activation *activation)
{
    const Procedure *procedure = activation->procedure;
    Env *env = runner->frame.env;
    Site site = env->site;
    for (int stage = 0; stage < procedure->stage_count; stage++) {
        if (stage > 0)
            bind_stage(runner, activation, stage);
        locate_buffers(runner, activation, stage);
        for (int i = procedure->stages[stage].steps.begin; i < procedure->stages[stage].steps.end; i++)
            (runner->seconds ? time_step : run_step)(runner, i);
        env->site = site;
    }
}
