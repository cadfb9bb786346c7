/* What is special about the entry: its inputs come from the host, and its outputs go there. */
#include "runtime/execution.h"

#include "runtime/runner.h"

struct Execution {
    Arena arena;
    Cleanup cleanup;
    Runner runner;
    Activation *entry;
    InputPlace *places;
    Tensor *outputs;
};

static void free_deferred(void *execution)
{
    execution_free(execution);
}

Execution *execution_new(Env *env, const Program *program, const ExecutionOptions *options)
{
    const Signature *signature = &program->plan->entry->signature;
    Execution *execution = env_alloc(env, sizeof *execution);
    execution->arena.env = env;
    defer(env, &execution->cleanup, free_deferred, execution);
    execution->places = NEW_ARRAY(&execution->arena, InputPlace, signature->input_count);
    execution->outputs = NEW_ARRAY(&execution->arena, Tensor, signature->output_count);
    runner_start(&execution->runner, &execution->arena, program->plan, program->target, options);
    execution->entry = execution->runner.activations;
    defer_cancel(env, &execution->cleanup);
    return execution;
}

void execution_free(Execution *execution)
{
    if (!execution)
        return;
    Env *env = execution->arena.env;
    runner_stop(&execution->runner);
    arena_free(&execution->arena);
    env_free(env, execution);
}

/* The shapes of the outputs, as far as they are known in that stage. */
static void describe_outputs(Execution *execution, int stage)
{
    const Procedure *entry = execution->entry->procedure;
    for (int i = 0; i < entry->signature.output_count; i++) {
        const PlanResult *result = &entry->results[i];
        Tensor *output = &execution->outputs[i];
        output->dtype = result->access.dtype;
        output->rank = result->access.rank;
        for (int axis = 0; axis < output->rank; axis++)
            output->shape[axis] =
                result->stages[axis] > stage ? -1 : execution->runner.frame.slots[result->access.shape[axis]];
    }
}

/* The inputs are copied first, since they may be this execution's own outputs. */
void execution_bind(Execution *execution, const Tensor *inputs)
{
    Activation *entry = execution->entry;
    runner_recover(&execution->runner);
    for (int i = 0; i < entry->procedure->signature.input_count; i++) {
        activation_set_shape(entry, i, &inputs[i]);
        entry->inputs[i].data = inputs[i].data;
    }
    activation_bind(&execution->runner, entry);
    describe_outputs(execution, 0);
}

void execution_locate_input(Execution *execution, int input, InputPlace place)
{
    execution->places[input] = place;
}

static void copy_inputs_in(Execution *execution)
{
    Executor *executor = execution->runner.executor;
    Activation *entry = execution->entry;
    bool reads_own_outputs = false;
    for (int i = 0; i < entry->procedure->signature.input_count; i++) {
        const Tensor *input = &entry->inputs[i];
        entry->input_addresses[i] = executor->functions->copy_in(executor, i, input, execution->places[i]);
        reads_own_outputs |=
            (execution->places[i].on_device || entry->input_addresses[i].block == input->data) &&
            memory_set_holds(&entry->sides[entry->side], input->data);
    }
    entry->side ^= reads_own_outputs;
}

void execution_run(Execution *execution, const Tensor *inputs)
{
    Runner *runner = &execution->runner;
    runner_start_clock(runner);
    execution_bind(execution, inputs);
    copy_inputs_in(execution);
    activation_run(runner, execution->entry);
    describe_outputs(execution, execution->entry->procedure->stage_count);
    runner->executor->functions->copy_out(runner->executor, execution->outputs);
}

void execution_wait(Execution *execution)
{
    execution->runner.executor->functions->finish(execution->runner.executor);
}

const Tensor *execution_output(const Execution *execution, int index)
{
    return &execution->outputs[index];
}

int64_t execution_input_size(const Execution *execution, int binding)
{
    return execution->runner.frame.slots[execution->entry->procedure->input_symbols[binding].slot];
}

size_t execution_arena_bytes(const Execution *execution)
{
    return runner_arena_bytes(&execution->runner);
}

double execution_step_seconds(const Execution *execution, int step)
{
    return execution->runner.seconds[step];
}
