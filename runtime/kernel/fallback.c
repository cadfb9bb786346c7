/* The steps that run a reference kernel on dense tensors. */
#include "runtime/reference/reference.h"
#include "runtime/kernel/frame.h"

typedef struct Call {
    Tensor *tensors; /* one for each access */
    int64_t *parameters;
    KernelCall call;
} Call;

static void *new_call(Arena *arena, const Step *step)
{
    Call *state = NEW(arena, Call);
    state->tensors = NEW_ARRAY(arena, Tensor, step->access_count);
    state->parameters = NEW_ARRAY(arena, int64_t, step->parameter_count);
    bool has_result = step->kind == &reference_step;
    state->call.result = has_result ? state->tensors : NULL;
    state->call.operands = state->tensors + has_result;
    state->call.parameters = state->parameters;
    return state;
}

static Work bind_call(const Job *job)
{
    const Step *step = job->step;
    Call *state = job->state;
    for (int i = 0; i < step->access_count; i++) {
        state->tensors[i].dtype = step->accesses[i].dtype;
        state->tensors[i].rank = step->accesses[i].rank;
        access_shape(job->frame, &step->accesses[i], state->tensors[i].shape);
    }
    for (int i = 0; i < step->parameter_count; i++)
        state->parameters[i] = job_parameter(job, i);
    size_t scratch = state->call.result ? reference_scratch_bytes(step->detail, &state->call) : 0;
    return (Work){.tasks = 1, .scratch_bytes = scratch};
}

static KernelCall *call_with_data(const Job *job)
{
    Call *state = job->state;
    for (int i = 0; i < job->step->access_count; i++)
        state->tensors[i].data = access_address(job->frame, &job->step->accesses[i]);
    state->call.scratch = job->scratch;
    return &state->call;
}

static void run_kernel(const Job *job, int64_t begin, int64_t end)
{
    (void)begin, (void)end;
    KernelCall *call = call_with_data(job);
    if (!reference_run(job->step->detail, call))
        fail(job->frame->env, "%s", call->problem);
}

static void run_measure(const Job *job, int64_t begin, int64_t end)
{
    (void)begin, (void)end;
    const Step *step = job->step;
    KernelCall *call = call_with_data(job);
    int64_t *symbol = &job->frame->slots[step->parameters[step->parameter_count - 1]];
    if (!reference_measure(step->detail, call, symbol))
        fail(job->frame->env, "%s", call->problem);
}

const StepKind reference_step = {.new_state = new_call, .bind = bind_call, .run = run_kernel};
const StepKind measure_step = {.new_state = new_call, .bind = bind_call, .run = run_measure};
