/* Executions. Each has an Env of its own and never touches the context, so any thread can run one. */
#include "runtime/execution.h"

#include "api/dlpack.h"
#include "api/program.h"
#include <string.h>

/* The dense copy of an input that is strided or unaligned. It only grows. */
typedef struct DenseCopy {
    void *data;
    size_t capacity;
} DenseCopy;

struct dimc_execution {
    Env env;
    const dimc_program *program;
    ExecutionOptions options;
    Execution *state;
    Tensor *inputs;
    DenseCopy *copies;
    DLTensor *outputs;
    int64_t (*output_strides)[MAX_RANK];
    bool has_outputs;
    atomic_bool cancelled;
    char error[ERROR_TEXT_SIZE];
};

typedef struct RunRequest {
    dimc_execution *execution;
    const DLTensor *inputs;
    size_t count;
    bool run;
} RunRequest;

static void allocate_ports(void *argument)
{
    dimc_execution *execution = argument;
    Env *env = &execution->env;
    const Signature *signature = execution->program->signature;
    execution->inputs = env_alloc(env, (size_t)signature->input_count * sizeof(Tensor));
    execution->copies = env_alloc(env, (size_t)signature->input_count * sizeof(DenseCopy));
    execution->output_strides =
        env_alloc(env, (size_t)signature->output_count * sizeof *execution->output_strides);
    execution->outputs = env_alloc(env, (size_t)signature->output_count * sizeof(DLTensor));
}

static void start(void *argument)
{
    dimc_execution *execution = argument;
    if (!execution->state)
        execution->state = execution_new(&execution->env, execution->program->compiled, &execution->options);
}

dimc_execution *dimc_execution_new(const dimc_program *program, const dimc_execution_options *options)
{
    dimc_execution_options given;
    if (!program || !copy_options(&given, sizeof given, options))
        return NULL;
    Env env;
    init_host_env(&env, &given.memory);
    dimc_execution *execution = env_try_alloc(&env, sizeof *execution);
    if (!execution)
        return NULL;
    *execution =
        (dimc_execution){.env = env,
                         .program = program,
                         .options = {MAX(given.threads, 0), given.parallel_for, given.user, given.profile,
                                     given.stream, given.device_outputs, .seed = given.seed,
                                     .timeout = given.timeout, .cancelled = &execution->cancelled}};
    /* A device is first used by a bind or a run, which can say what is wrong with it. */
    bool on_cpu = strcmp(program->device_name, "cpu") == 0;
    if (protect(&execution->env, allocate_ports, execution) &&
        (!on_cpu || protect(&execution->env, start, execution)))
        return execution;
    dimc_execution_free(execution);
    return NULL;
}

void dimc_execution_free(dimc_execution *execution)
{
    if (!execution)
        return;
    if (execution->state)
        execution_free(execution->state);
    Env env = execution->env; /* the execution is one of its own blocks */
    env_finish(&env);
}

static void gather_input(Env *env, DenseCopy *copy, size_t bytes, const DLTensor *from, Tensor *tensor)
{
    if (bytes > copy->capacity) {
        env_free(env, copy->data);
        *copy = (DenseCopy){0};
        copy->data = env_alloc_buffer(env, bytes);
        copy->capacity = bytes;
    }
    tensor->data = copy->data;
    dlpack_gather(from, tensor);
}

static void take_input(const RunRequest *request, int index)
{
    dimc_execution *execution = request->execution;
    Env *env = &execution->env;
    const DLTensor *from = &request->inputs[index];
    const char *name = execution->program->signature->inputs[index].name;
    Tensor *tensor = &execution->inputs[index];
    size_t bytes = dlpack_check(env, from, execution->program->memory, name, tensor);
    if (!request->run)
        return;
    bool in_place = dlpack_borrow(env, from, name, tensor);
    InputPlace place = {.on_device = !dlpack_is_on_host(from)};
    if (!in_place && !place.on_device)
        gather_input(env, &execution->copies[index], bytes, from, tensor);
    else if (!in_place && (uintptr_t)tensor->data % dtype_size(tensor->dtype))
        fail_as(env, STATUS_USAGE, "the tensor '%s' is on the device, and not aligned to its element type",
                name);
    else if (!in_place)
        place.strides = from->strides;
    execution_locate_input(execution->state, index, place);
}

static void serve(void *argument)
{
    const RunRequest *request = argument;
    dimc_execution *execution = request->execution;
    Env *env = &execution->env;
    const Signature *signature = execution->program->signature;
    if (need_list(env, request->inputs, request->count, "inputs") != signature->input_count)
        fail_as(env, STATUS_USAGE, "the program has %d inputs, not %zu", signature->input_count,
                request->count);
    start(execution);
    for (int i = 0; i < signature->input_count; i++)
        take_input(request, i);
    (request->run ? execution_run : execution_bind)(execution->state, execution->inputs);
    for (int i = 0; i < signature->output_count; i++) {
        execution->outputs[i] =
            dlpack_view(execution_output(execution->state, i), execution->output_strides[i]);
        execution->outputs[i].device =
            execution->options.device_outputs ? execution->program->memory : HOST_MEMORY;
    }
    execution->has_outputs = true;
}

static dimc_status attempt(dimc_execution *execution, void (*body)(void *argument), void *argument)
{
    if (!execution)
        return DIMC_NO_MEMORY;
    execution->error[0] = '\0';
    if (protect(&execution->env, body, argument))
        return DIMC_OK;
    execution->has_outputs = false;
    error_render(&execution->env.error, execution->error);
    return (dimc_status)execution->env.error.status;
}

dimc_status dimc_execution_bind(dimc_execution *execution, const DLTensor *inputs, size_t count)
{
    return attempt(execution, serve, &(RunRequest){execution, inputs, count, false});
}

dimc_status dimc_execution_run(dimc_execution *execution, const DLTensor *inputs, size_t count)
{
    return attempt(execution, serve, &(RunRequest){execution, inputs, count, true});
}

void dimc_execution_cancel(dimc_execution *execution)
{
    if (execution)
        atomic_store(&execution->cancelled, true);
}

static void wait_for_runs(void *argument)
{
    const dimc_execution *execution = argument;
    if (execution->state)
        execution_wait(execution->state);
}

dimc_status dimc_execution_wait(dimc_execution *execution)
{
    return attempt(execution, wait_for_runs, execution);
}

const char *dimc_execution_error(const dimc_execution *execution)
{
    return execution ? execution->error : "error: no execution could be made\n";
}

const DLTensor *dimc_execution_output(const dimc_execution *execution, size_t index)
{
    if (!execution || !execution->has_outputs || index >= (size_t)execution->program->signature->output_count)
        return NULL;
    return &execution->outputs[index];
}

bool dimc_execution_size(const dimc_execution *execution, size_t index, dimc_size *size)
{
    if (!execution || !execution->has_outputs ||
        index >= (size_t)execution->program->signature->binding_count)
        return false;
    *size = (dimc_size){execution->program->compiled->plan->entry->input_symbols[index].name,
                        execution_input_size(execution->state, (int)index)};
    return true;
}

size_t dimc_execution_arena_bytes(const dimc_execution *execution)
{
    return execution && execution->state ? execution_arena_bytes(execution->state) : 0;
}

bool dimc_execution_profile(const dimc_execution *execution, size_t index, dimc_kernel_profile *profile)
{
    if (!execution || !execution->options.profile || index >= dimc_program_kernel_count(execution->program))
        return false;
    const Kernel *kernel = &execution->program->compiled->plan->steps.items[index].kernel;
    *profile =
        (dimc_kernel_profile){kernel->name, kernel->sources,
                              execution->state ? execution_step_seconds(execution->state, (int)index) : 0};
    return true;
}
