/* What is special about the entry: its inputs come from the host, and its outputs go there. */
#include "runtime/execution.h"

#include "runtime/input_views.h"
#include "runtime/kernel/strided.h"

/* The dense copy of an input in host memory that is unaligned, or strided and without a view.
 * It only grows. */
typedef struct DenseCopy {
    void *data;
    size_t capacity;
} DenseCopy;

struct Execution {
    Arena arena;
    Cleanup cleanup;
    Runner runner;
    ProcedureState *entry;
    Ports ports;
    DenseCopy *copies;  /* by input */
    StridedView *views; /* likewise */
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
    execution->ports = ports_new(&execution->arena, signature);
    execution->copies = NEW_ARRAY(&execution->arena, DenseCopy, signature->input_count);
    execution->views = NEW_ARRAY(&execution->arena, StridedView, signature->input_count);
    execution->outputs = NEW_ARRAY(&execution->arena, Tensor, signature->output_count);
    runner_start(&execution->runner, &execution->arena, program->plan, program->target, options);
    execution->entry = execution->runner.procedures;
    defer_cancel(env, &execution->cleanup);
    return execution;
}

static void free_copies(Execution *execution)
{
    for (int i = 0; execution->entry && i < execution->entry->procedure->signature.input_count; i++) {
        env_free(execution->arena.env, execution->copies[i].data);
        execution->copies[i] = (DenseCopy){0};
    }
}

void execution_trim(Execution *execution)
{
    free_copies(execution);
    runner_trim(&execution->runner);
}

void execution_free(Execution *execution)
{
    if (!execution)
        return;
    Env *env = execution->arena.env;
    free_copies(execution);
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

static void bind_inputs(Execution *execution)
{
    runner_recover(&execution->runner);
    procedure_bind(&execution->runner, execution->entry);
    describe_outputs(execution, 0);
}

/* The shapes are copied first, since the inputs may be this execution's own outputs. */
void execution_bind(Execution *execution, const Tensor *inputs)
{
    for (int i = 0; i < execution->entry->procedure->signature.input_count; i++)
        procedure_set_shape(execution->entry, i, &inputs[i]);
    bind_inputs(execution);
}

static void gather_input(Env *env, DenseCopy *copy, Tensor *input, const int64_t *strides)
{
    size_t bytes = tensor_checked_bytes(env, input);
    if (bytes > copy->capacity) {
        env_free(env, copy->data);
        *copy = (DenseCopy){0};
        *copy = (DenseCopy){env_alloc_buffer(env, bytes), bytes};
    }
    strided_copy_tensor(input, copy->data, NULL, input->data, strides);
    input->data = copy->data;
}

static void copy_inputs_in(Execution *execution)
{
    Executor *executor = execution->runner.executor;
    ProcedureState *entry = execution->entry;
    bool reads_own_outputs = false;
    for (int i = 0; i < entry->procedure->signature.input_count; i++) {
        const HostTensor *host = &execution->ports.inputs[i];
        Tensor *input = &entry->inputs[i];
        input->data = host->tensor.data;
        bool is_scattered = host->place.strides || (uintptr_t)input->data % dtype_size(input->dtype);
        if (is_scattered && !host->is_in_place && !host->place.on_device)
            gather_input(execution->arena.env, &execution->copies[i], input, host->place.strides);
        InputPlace place = {host->place.on_device,
                            host->place.on_device && !host->is_in_place ? host->place.strides : NULL};
        entry->input_addresses[i] = executor->functions->copy_in(executor, i, input, place);
        reads_own_outputs |= (place.on_device || entry->input_addresses[i].block == input->data) &&
                             memory_set_holds(&entry->sides[entry->side], input->data);
    }
    entry->side ^= reads_own_outputs;
}

static const char *shape_text(Arena *arena, const Tensor *tensor)
{
    Text text = {.arena = arena};
    text_format(&text, "%s[", dtype_name(tensor->dtype));
    for (int axis = 0; axis < tensor->rank; axis++)
        text_format(&text, tensor->shape[axis] < 0 ? "%s?" : "%s%lld", axis ? ", " : "",
                    (long long)tensor->shape[axis]);
    text_add(&text, "]");
    return text_string(&text);
}

/* As far as the output's shape is known. */
static void check_output(const Execution *execution, int index, const Tensor *given)
{
    const Tensor *output = &execution->outputs[index];
    bool fits = given->dtype == output->dtype && given->rank == output->rank;
    for (int axis = 0; fits && axis < output->rank; axis++)
        fits = output->shape[axis] < 0 || output->shape[axis] == given->shape[axis];
    if (fits)
        return;
    Scratch scratch;
    Arena *arena = scratch_begin(execution->arena.env, &scratch);
    fail(arena->env, "the output '%.200s' is %s, but the tensor for it is %s",
         execution->entry->procedure->signature.outputs[index].name, shape_text(arena, output),
         shape_text(arena, given));
}

static void check_given_outputs(const Execution *execution)
{
    for (int i = 0; i < execution->entry->procedure->signature.output_count; i++)
        if (execution->ports.outputs[i].is_given)
            check_output(execution, i, &execution->ports.outputs[i].tensor);
}

void execution_copy_output(Execution *execution, int index, const HostTensor *to)
{
    check_output(execution, index, &to->tensor);
    Executor *executor = execution->runner.executor;
    const Tensor *output = &execution->outputs[index];
    size_t bytes = tensor_checked_bytes(execution->arena.env, output);
    if (bytes == 0)
        return;
    if (!to->place.on_device)
        strided_copy_tensor(output, to->tensor.data, to->place.strides, output->data, NULL);
    else if (to->place.strides)
        executor->functions->copy_output(executor, index, &to->tensor, to->place.strides,
                                         (Address){output->data, 0});
    else
        executor->functions->copy(executor, (Address){to->tensor.data, 0}, (Address){output->data, 0}, bytes);
}

Ports *execution_ports(Execution *execution)
{
    return &execution->ports;
}

void execution_run_ports(Execution *execution)
{
    Runner *runner = &execution->runner;
    const Ports *ports = &execution->ports;
    const Procedure *entry = execution->entry->procedure;
    runner_start_clock(runner);
    for (int i = 0; i < entry->signature.input_count; i++)
        procedure_set_shape(execution->entry, i, &ports->inputs[i].tensor);
    ports_place(ports, runner);
    bind_inputs(execution);
    if (choose_input_views(ports, runner, execution->views)) {
        execution->entry->checked = execution->entry->stages[0].bound = false;
        bind_inputs(execution);
    }
    check_given_outputs(execution);
    copy_inputs_in(execution);
    procedure_run(runner, execution->entry);
    describe_outputs(execution, entry->stage_count);
    runner->executor->functions->copy_out(runner->executor, execution->outputs);
    if (entry->stage_count > 1)
        check_given_outputs(execution);
    for (int i = 0; i < entry->signature.output_count; i++)
        if (ports->outputs[i].is_given && !ports->outputs[i].is_in_place)
            execution_copy_output(execution, i, &ports->outputs[i]);
}

void execution_run(Execution *execution, const Tensor *inputs)
{
    const Signature *signature = &execution->entry->procedure->signature;
    for (int i = 0; i < signature->input_count; i++)
        execution->ports.inputs[i] = (HostTensor){inputs[i], .is_given = true};
    for (int i = 0; i < signature->output_count; i++)
        execution->ports.outputs[i].is_given = false;
    execution_run_ports(execution);
}

void execution_seed(Execution *execution, uint64_t seed)
{
    execution->runner.frame.seed = seed;
    execution->runner.frame.seedings++;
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
