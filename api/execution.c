/* Executions. Each has an Env of its own and never touches the context, so any thread can run one. */
#include "runtime/execution.h"

#include "api/dlpack.h"
#include "api/pool.h"
#include "api/program.h"

#include <string.h>

struct dimc_execution {
    Env env;
    const dimc_program *program;
    ExecutionOptions options;
    Execution *state;
    Tensor *shapes; /* of the inputs, for a bind */
    DLTensor *outputs;
    int64_t (*output_strides)[MAX_RANK];
    bool has_outputs, has_run;
    atomic_bool cancelled;
    char error[ERROR_TEXT_SIZE];
};

typedef struct RunRequest {
    dimc_execution *execution;
    const DLTensor *inputs;
    size_t count;
    const DLTensor *outputs;
    size_t output_count; /* 0 if the host gives none */
} RunRequest;

static void allocate_ports(void *argument)
{
    dimc_execution *execution = argument;
    Env *env = &execution->env;
    const Signature *signature = execution->program->signature;
    execution->shapes = env_alloc(env, (size_t)signature->input_count * sizeof(Tensor));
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
    *execution = (dimc_execution){
        .env = env,
        .program = program,
        .options = {
            MAX(given.threads, 0), given.parallel_for, given.user, given.profile, given.stream,
            given.device_outputs, .seed = given.seed, .timeout = given.timeout,
            .cancelled = &execution->cancelled, .should_stop = given.should_stop, .stop_user = given.user,
            .pool = {given.device_allocate, given.device_release, given.user},
            .cuda_device = program->memory.device_type == kDLCUDA ? program->memory.device_id + 1 : 0}};
    if (given.pool && !given.parallel_for)
        use_shared_pool(&execution->options, given.pool);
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

static void take_tensor(dimc_execution *execution, const DLTensor *from, const char *name, HostTensor *host)
{
    Env *env = &execution->env;
    size_t bytes = dlpack_check(env, from, execution->program->memory, name, &host->tensor);
    host->place = (InputPlace){!dlpack_is_on_host(from), dlpack_locate(env, from, name, &host->tensor)};
    host->is_given = true;
    if (bytes && host->place.on_device && (uintptr_t)host->tensor.data % dtype_size(host->tensor.dtype))
        fail_as(env, STATUS_USAGE, "the tensor '%s' is on the device, and not aligned to its element type",
                name);
}

static void take_output(dimc_execution *execution, const DLTensor *from, size_t index, HostTensor *host)
{
    const char *name = execution->program->signature->outputs[index].name;
    take_tensor(execution, from, name, host);
    if (host->place.on_device != execution->options.device_outputs)
        fail_as(&execution->env, STATUS_USAGE, "the tensor for the output '%s' must be %s", name,
                host->place.on_device ? "in host memory, unless device_outputs is set" : "on the device");
}

static void check_count(Env *env, const DLTensor *tensors, size_t count, int wanted, const char *what)
{
    if (need_list(env, tensors, count, what) != wanted)
        fail_as(env, STATUS_USAGE, "the program has %d %s, not %zu", wanted, what, count);
}

static void show_outputs(dimc_execution *execution, bool has_run)
{
    const Ports *ports = execution_ports(execution->state);
    for (int i = 0; i < execution->program->signature->output_count; i++) {
        DLTensor *output = &execution->outputs[i];
        *output = dlpack_view(execution_output(execution->state, i), execution->output_strides[i]);
        output->device = execution->options.device_outputs ? execution->program->memory : HOST_MEMORY;
        output->data = ports->outputs[i].is_given ? NULL : output->data;
    }
    execution->has_outputs = true;
    execution->has_run = has_run;
}

static void bind(void *argument)
{
    const RunRequest *request = argument;
    dimc_execution *execution = request->execution;
    const Signature *signature = execution->program->signature;
    check_count(&execution->env, request->inputs, request->count, signature->input_count, "inputs");
    start(execution);
    for (int i = 0; i < signature->input_count; i++)
        dlpack_check(&execution->env, &request->inputs[i], execution->program->memory,
                     signature->inputs[i].name, &execution->shapes[i]);
    execution_bind(execution->state, execution->shapes);
    show_outputs(execution, false);
}

static void run(void *argument)
{
    const RunRequest *request = argument;
    dimc_execution *execution = request->execution;
    const Signature *signature = execution->program->signature;
    check_count(&execution->env, request->inputs, request->count, signature->input_count, "inputs");
    if (request->output_count)
        check_count(&execution->env, request->outputs, request->output_count, signature->output_count,
                    "outputs");
    start(execution);
    const Ports *ports = execution_ports(execution->state);
    for (int i = 0; i < signature->input_count; i++)
        take_tensor(execution, &request->inputs[i], signature->inputs[i].name, &ports->inputs[i]);
    for (size_t i = 0; i < (size_t)signature->output_count; i++) {
        ports->outputs[i].is_given = false;
        if (request->output_count && request->outputs[i].ndim >= 0)
            take_output(execution, &request->outputs[i], i, &ports->outputs[i]);
    }
    execution_run_ports(execution->state);
    show_outputs(execution, true);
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
    return attempt(execution, bind, &(RunRequest){execution, inputs, count, NULL, 0});
}

dimc_status dimc_execution_run(dimc_execution *execution, const DLTensor *inputs, size_t count)
{
    return dimc_execution_run_into(execution, inputs, count, NULL, 0);
}

dimc_status dimc_execution_run_into(dimc_execution *execution, const DLTensor *inputs, size_t count,
                                    const DLTensor *outputs, size_t output_count)
{
    return attempt(execution, run, &(RunRequest){execution, inputs, count, outputs, output_count});
}

typedef struct CopyRequest {
    dimc_execution *execution;
    size_t index;
    const DLTensor *to;
} CopyRequest;

static void copy_output(void *argument)
{
    const CopyRequest *request = argument;
    dimc_execution *execution = request->execution;
    if (!dimc_execution_output(execution, request->index) || !execution->has_run ||
        execution_ports(execution->state)->outputs[request->index].is_given)
        fail_as(&execution->env, STATUS_USAGE, "the execution does not hold an output %zu", request->index);
    HostTensor to;
    take_output(execution, request->to, request->index, &to);
    execution_copy_output(execution->state, (int)request->index, &to);
}

dimc_status dimc_execution_copy_output(dimc_execution *execution, size_t index, const DLTensor *to)
{
    return attempt(execution, copy_output, &(CopyRequest){execution, index, to});
}

void dimc_execution_set_seed(dimc_execution *execution, uint64_t seed)
{
    if (!execution)
        return;
    execution->options.seed = seed;
    if (execution->state)
        execution_seed(execution->state, seed);
}

void dimc_execution_trim(dimc_execution *execution)
{
    if (!execution || !execution->state)
        return;
    execution->has_outputs = false;
    execution_trim(execution->state);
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

dimc_error dimc_execution_error_parts(const dimc_execution *execution)
{
    if (!execution)
        return (dimc_error){.status = DIMC_NO_MEMORY, .message = "no execution could be made"};
    return *execution->error ? error_to_host(&execution->env.error) : (dimc_error){0};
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
