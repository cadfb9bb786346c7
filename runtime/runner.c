/* Memory only grows, so a run at known sizes allocates nothing. */
#include "runtime/runner.h"

#include "base/clock.h"
#include "base/float_text.h"
#include "runtime/control.h"
#include "runtime/guard.h"
#include "runtime/host_op.h"

#include <string.h>

static ProcedureState procedure_state_new(Arena *arena, const Procedure *procedure)
{
    const Signature *signature = &procedure->signature;
    ProcedureState state = {
        .procedure = procedure,
        .inputs = NEW_ARRAY(arena, Tensor, signature->input_count),
        .input_addresses = NEW_ARRAY(arena, Address, signature->input_count),
        .stages = NEW_ARRAY(arena, StageState, procedure->stage_count),
        .collections = NEW_ARRAY(arena, Collection, procedure->number ? signature->output_count : 0)};
    for (int side = 0; side < COUNT(state.sides); side++)
        state.sides[side] = memory_set_new(arena, procedure->stage_count);
    for (int i = 0; i < procedure->stage_count; i++)
        state.stages[i].sizes = NEW_ARRAY(arena, int64_t, procedure->stages[i].bound_slots.count);
    return state;
}

void runner_start(Runner *runner, Arena *arena, const Plan *plan, const Target *target,
                  const ExecutionOptions *options)
{
    *runner = (Runner){.plan = plan, .frame = {arena->env, .seed = options->seed}, .options = *options};
    runner->seconds = options->profile ? NEW_ARRAY(arena, double, plan->steps.count) : NULL;
    runner->frame.slots = NEW_ARRAY(arena, int64_t, plan->sizes.count);
    runner->frame.addresses = NEW_ARRAY(arena, Address, plan->buffers.count);
    runner->frame.views =
        plan->input_readers ? NEW_ARRAY(arena, const StridedView *, plan->buffers.count) : NULL;
    runner->destinations = NEW_ARRAY(arena, Address, plan->buffers.count);
    runner->placements = NEW_ARRAY(arena, Placement, plan->buffers.count);
    runner->procedures = NEW_ARRAY(arena, ProcedureState, plan->procedures.count);
    for (int i = 0; i < plan->procedures.count; i++)
        runner->procedures[i] = procedure_state_new(arena, plan->procedures.items[i]);
    const ExecutorFunctions *functions = target->executor;
    runner->executor = arena_alloc(arena, 1, functions->size);
    *runner->executor = (Executor){functions, plan, &runner->frame};
    functions->start(runner->executor, target, arena, options);
}

static void procedure_free_memory(Executor *executor, ProcedureState *state)
{
    const Procedure *procedure = state->procedure;
    for (int i = 0; i < procedure->stage_count; i++)
        memory_free(executor, &state->stages[i].temporary);
    for (int side = 0; side < COUNT(state->sides); side++)
        memory_set_free(executor, &state->sides[side]);
    for (int i = 0; procedure->number && i < procedure->signature.output_count; i++)
        memory_free(executor, &state->collections[i].memory);
}

void runner_stop(Runner *runner)
{
    if (!runner->executor)
        return;
    for (int i = 0; i < runner->plan->procedures.count; i++)
        procedure_free_memory(runner->executor, &runner->procedures[i]);
    runner->executor->functions->stop(runner->executor);
}

void runner_trim(Runner *runner)
{
    for (int i = 0; i < runner->plan->procedures.count; i++)
        procedure_free_memory(runner->executor, &runner->procedures[i]);
    runner->is_binding |= !runner->executor->functions->trim(runner->executor);
    runner_recover(runner);
}

/* A bind that failed may have left no scratch memory, which every stage counts on. */
void runner_recover(Runner *runner)
{
    for (int i = 0; runner->is_binding && i < runner->plan->procedures.count; i++) {
        ProcedureState *state = &runner->procedures[i];
        state->checked = false;
        for (int stage = 0; stage < state->procedure->stage_count; stage++)
            state->stages[stage].bound = false;
    }
    runner->is_binding = false;
}

void runner_start_clock(Runner *runner)
{
    runner->deadline = runner->options.timeout > 0 ? monotonic_seconds() + runner->options.timeout : 0;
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
    if (runner->deadline > 0 && monotonic_seconds() > runner->deadline) {
        char seconds[FLOAT_TEXT_SIZE];
        fail_as(env, STATUS_CANCELLED, "the run took longer than its timeout of %s s",
                format_float(seconds, runner->options.timeout, false));
    }
}

size_t runner_arena_bytes(const Runner *runner)
{
    size_t bytes = 0;
    for (int number = 0; number < runner->plan->procedures.count; number++) {
        const ProcedureState *state = &runner->procedures[number];
        size_t sides = state->sides[1].blocks->block && number ? 2 : 1;
        for (int i = 0; i < state->procedure->stage_count; i++)
            bytes += state->stages[i].needed.temporary + sides * state->stages[i].needed.output;
        for (int i = 0; number && i < state->procedure->signature.output_count; i++)
            bytes += state->collections[i].used;
    }
    return bytes;
}

void procedure_set_shape(ProcedureState *state, int input, const Tensor *shape)
{
    Tensor *kept = &state->inputs[input];
    if (tensor_same_type(kept, shape))
        return;
    state->checked = false;
    kept->dtype = shape->dtype;
    kept->rank = shape->rank;
    memcpy(kept->shape, shape->shape, (size_t)shape->rank * sizeof *shape->shape);
}

/* Notes the sizes that the stage now has, and returns whether it is bound to them already. */
static bool keeps_its_sizes(const Stage *stage, StageState *stage_state, const int64_t *slots)
{
    for (int i = 0; i < stage->bound_slots.count; i++) {
        stage_state->bound &= stage_state->sizes[i] == slots[stage->bound_slots.items[i]];
        stage_state->sizes[i] = slots[stage->bound_slots.items[i]];
    }
    return stage_state->bound;
}

/* A trip that only reads another row changes offsets alone, so it costs no bind. */
static void bind_stage(Runner *runner, ProcedureState *state, int index)
{
    const Stage *stage = &state->procedure->stages[index];
    StageState *stage_state = &state->stages[index];
    Env *env = runner->frame.env;
    check_stage(env, state->procedure, stage, runner->frame.slots);
    if (keeps_its_sizes(stage, stage_state, runner->frame.slots))
        return;
    Site site = env->site;
    stage_state->needed = place_buffers(runner->plan, stage, &runner->frame, runner->placements);
    env->site = site;
    runner->is_binding = true;
    runner->executor->functions->bind(runner->executor, stage->steps);
    memory_reserve(runner->executor, &stage_state->temporary, stage_state->needed.temporary);
    runner->is_binding = false;
    stage_state->bound = true;
}

void procedure_bind(Runner *runner, ProcedureState *state)
{
    if (state->checked)
        return;
    const Procedure *procedure = state->procedure;
    check_inputs(runner->frame.env, procedure, state->inputs, runner->frame.slots);
    for (int i = 0; procedure->number == 0 && i < procedure->signature.input_count; i++)
        tensor_checked_bytes(runner->frame.env, &state->inputs[i]);
    bind_stage(runner, state, 0);
    state->checked = true;
}

/* An output of the entry that has a destination takes no room in the block. */
static size_t place_outputs(Runner *runner, const ProcedureState *state, int stage)
{
    if (state->procedure->number)
        return state->stages[stage].needed.output;
    Section buffers = state->procedure->stages[stage].buffers;
    size_t size = 0;
    for (int i = buffers.begin; i < buffers.end; i++) {
        if (runner->plan->buffers.items[i].kind != BUFFER_OUTPUT || runner->destinations[i].block)
            continue;
        runner->placements[i].offset = size;
        size += runner->placements[i].size;
    }
    return size;
}

static void locate_buffers(Runner *runner, ProcedureState *state, int stage)
{
    StageState *stage_state = &state->stages[stage];
    Section buffers = state->procedure->stages[stage].buffers;
    memory_reserve(runner->executor, &stage_state->temporary,
                   stage_state->needed.temporary); /* after a trim */
    void *outputs = memory_set_reserve(runner->executor, &state->sides[state->side], stage,
                                       place_outputs(runner, state, stage));
    for (int i = buffers.begin; i < buffers.end; i++) {
        const Buffer *buffer = &runner->plan->buffers.items[i];
        Address *address = &runner->frame.addresses[i], *destination = &runner->destinations[i];
        switch (buffer->kind) {
        case BUFFER_TEMPORARY:
        case BUFFER_OUTPUT: {
            void *block = buffer->kind == BUFFER_OUTPUT ? outputs : stage_state->temporary.block;
            *address = destination->block ? *destination : (Address){block, runner->placements[i].offset};
            break;
        }
        case BUFFER_CONSTANT: *address = buffer->address; break;
        case BUFFER_INPUT: *address = state->input_addresses[buffer->input]; break;
        case BUFFER_LOCAL:
            /* It lies there until its chain moves it. */
            *address = (Address){stage_state->temporary.block, 0};
            break;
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
    double start = monotonic_seconds(), timed = runner->timed;
    run_step(runner, index);
    runner->executor->functions->finish(runner->executor);
    double own = monotonic_seconds() - start - (runner->timed - timed);
    runner->seconds[index] += own;
    runner->timed += own;
}

void procedure_run(Runner *runner, ProcedureState *state)
{
    const Procedure *procedure = state->procedure;
    Env *env = runner->frame.env;
    Site site = env->site;
    for (int stage = 0; stage < procedure->stage_count; stage++) {
        if (stage > 0)
            bind_stage(runner, state, stage);
        locate_buffers(runner, state, stage);
        for (int i = procedure->stages[stage].steps.begin; i < procedure->stages[stage].steps.end; i++)
            (runner->seconds ? time_step : run_step)(runner, i);
        env->site = site;
    }
}
