/* The step that runs a matmul, a conv or a window, and a loop on each tile of its result. */
#include "runtime/cpu/contract/contract.h"
#include "runtime/cpu/loop/loop.h"

typedef struct ContractState {
    ContractJob job;
    Tiling *epilogue;
    size_t epilogue_scratch; /* where it starts */
} ContractState;

static void *new_state(Arena *arena, const Step *step)
{
    const ContractStep *detail = step->detail;
    ContractState *state = NEW(arena, ContractState);
    state->job = contraction_job_new(arena, detail->contraction);
    if (detail->epilogue)
        state->epilogue = tiling_new(arena, detail->epilogue, step->accesses + detail->epilogue_accesses);
    return state;
}

static void read_layout(const Frame *frame, const Access *access, ContractLayout *layout)
{
    access_count(frame, access); /* a view may repeat its elements past the limit */
    layout->rank = access->rank;
    access_shape(frame, access, layout->shape);
    access_strides(frame, access, layout->strides);
}

static Work bind(const Job *job)
{
    const Step *step = job->step;
    const ContractStep *detail = step->detail;
    ContractState *state = job->state;
    ContractSizes sizes = {.threads = job->frame->threads};
    read_layout(job->frame, &step->accesses[0], &sizes.result);
    read_layout(job->frame, &step->accesses[1], &sizes.x);
    if (detail->w)
        read_layout(job->frame, &step->accesses[detail->w], &sizes.w);
    for (int i = 0; i < step->parameter_count; i++)
        (i < detail->spatial ? sizes.low : sizes.window)[i % detail->spatial] = job_parameter(job, i);
    contraction_bind(job->frame->env, &state->job, &sizes);

    Work work = {state->job.task_count, aligned_size(state->job.scratch_bytes), state->job.work / 8};
    state->epilogue_scratch = work.scratch_bytes;
    if (state->epilogue)
        work.scratch_bytes += tiling_bind_epilogue(state->epilogue, job->frame);
    return work;
}

static void run_epilogue(void *user, const ContractTile *tile)
{
    tiler_run_region(user, tile->row, tile->rows, tile->column, tile->columns);
}

static float *floats_of(const Job *job, int access)
{
    return (float *)(void *)access_address(job->frame, &job->step->accesses[access]);
}

static void run(const Job *job, int64_t begin, int64_t end)
{
    const ContractStep *detail = job->step->detail;
    const ContractState *state = job->state;
    ContractData data = {
        .result = floats_of(job, 0),
        .x = floats_of(job, 1),
        .w = detail->w ? floats_of(job, detail->w) : NULL,
        .addend = detail->addend ? floats_of(job, detail->addend) : NULL,
        .bias = detail->bias,
        .clamp = detail->clamp,
        .low = detail->low,
        .high = detail->high,
    };
    if (state->epilogue) {
        data.epilogue = run_epilogue;
        data.user = tiler_begin(state->epilogue, job->frame, (char *)job->scratch + state->epilogue_scratch);
    }
    for (int64_t task = begin; task < end; task++)
        contraction_run(&state->job, &data, task, job->scratch);
}

const StepKind contract_step = {.new_state = new_state, .bind = bind, .run = run};
