/* Executions. Each has an Env of its own and never touches the context, so any thread can run one. */
#include "runtime/execution.h"
#include "api/dlpack.h"
#include "api/program.h"

/* The dense copy of an input that is strided or unaligned. It only grows. */
typedef struct Staging {
    void *data;
    size_t capacity;
} Staging;

struct dimc_execution {
    Env env;
    const dimc_program *program;
    ExecutionOptions options;
    Execution *state;
    Tensor *inputs;
    Staging *staging;
    DLTensor *outputs;
    bool has_outputs;
    char error[ERROR_TEXT_SIZE];
};

typedef struct Request {
    dimc_execution *execution;
    const DLTensor *inputs;
    size_t count;
    bool run;
} Request;

static void start(void *argument)
{
    dimc_execution *execution = argument;
    Env *env = &execution->env;
    const Signature *signature = execution->program->signature;
    execution->inputs = env_alloc(env, (size_t)signature->input_count * sizeof(Tensor));
    execution->staging = env_alloc(env, (size_t)signature->input_count * sizeof(Staging));
    execution->outputs = env_alloc(env, (size_t)signature->output_count * sizeof(DLTensor));
    execution->state = execution_new(env, execution->program->compiled, &execution->options);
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
        .options = {MAX(given.threads, 0), given.parallel_for, given.user, .profile = given.profile}};
    if (protect(&execution->env, start, execution))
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

static void stage(Env *env, Staging *staging, size_t bytes, const DLTensor *from, Tensor *tensor)
{
    if (bytes > staging->capacity) {
        env_free(env, staging->data);
        *staging = (Staging){0};
        staging->data = env_alloc_buffer(env, bytes);
        staging->capacity = bytes;
    }
    tensor->data = staging->data;
    dlpack_gather(from, tensor);
}

static void serve(void *argument)
{
    const Request *request = argument;
    dimc_execution *execution = request->execution;
    Env *env = &execution->env;
    const Signature *signature = execution->program->signature;
    if (need_list(env, request->inputs, request->count, "inputs") != signature->input_count)
        fail_as(env, STATUS_USAGE, "the program has %d inputs, not %zu", signature->input_count,
                request->count);
    for (int i = 0; i < signature->input_count; i++) {
        const DLTensor *from = &request->inputs[i];
        const char *name = signature->inputs[i].name;
        size_t bytes = dlpack_check(env, from, name, &execution->inputs[i]);
        if (request->run && !dlpack_borrow(env, from, name, &execution->inputs[i]))
            stage(env, &execution->staging[i], bytes, from, &execution->inputs[i]);
    }
    (request->run ? execution_run : execution_bind)(execution->state, execution->inputs);
    for (int i = 0; i < signature->output_count; i++)
        execution->outputs[i] = dlpack_view(execution_output(execution->state, i));
}

static dimc_status attempt(Request request)
{
    dimc_execution *execution = request.execution;
    if (!execution)
        return DIMC_NO_MEMORY;
    execution->error[0] = '\0';
    execution->has_outputs = protect(&execution->env, serve, &request);
    if (execution->has_outputs)
        return DIMC_OK;
    error_render(&execution->env.error, execution->error);
    return (dimc_status)execution->env.error.status;
}

dimc_status dimc_execution_bind(dimc_execution *execution, const DLTensor *inputs, size_t count)
{
    return attempt((Request){execution, inputs, count, false});
}

dimc_status dimc_execution_run(dimc_execution *execution, const DLTensor *inputs, size_t count)
{
    return attempt((Request){execution, inputs, count, true});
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

size_t dimc_execution_arena_bytes(const dimc_execution *execution)
{
    return execution ? execution_arena_bytes(execution->state) : 0;
}

bool dimc_execution_profile(const dimc_execution *execution, size_t index, dimc_kernel_profile *profile)
{
    if (!execution || !execution->options.profile || index >= dimc_program_kernel_count(execution->program))
        return false;
    const Kernel *kernel = &execution->program->compiled->plan->steps.items[index].kernel;
    *profile = (dimc_kernel_profile){kernel->name, kernel->sources,
                                     execution_step_seconds(execution->state, (int)index)};
    return true;
}
