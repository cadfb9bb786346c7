/* The step that runs a matmul, a conv or a window, and a loop on each tile of its result. */
#include "runtime/cpu/epilogue.h"
#include "runtime/cpu/loop/interpreter.h"
#include "runtime/cpu/routines.h"

typedef struct ContractState {
    ContractJob job;
    Tiling *epilogue;
    size_t epilogue_scratch; /* where it starts */
} ContractState;

static void *new_state(Arena *arena, const Job *job)
{
    const ContractionCode *detail = job->detail;
    ContractState *state = NEW(arena, ContractState);
    state->job = contraction_job_new(arena, detail->packed);
    if (detail->epilogue)
        state->epilogue = tiling_new(arena, detail->epilogue);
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
    const Kernel *kernel = job->kernel;
    const ContractionCode *detail = job->detail;
    ContractState *state = job->state;
    ContractSizes sizes = {.threads = job->threads};
    read_layout(job->frame, &kernel->accesses[CONTRACTION_RESULT], &sizes.result);
    read_layout(job->frame, &kernel->accesses[CONTRACTION_X], &sizes.x);
    if (detail->weights)
        read_layout(job->frame, detail->weights, &sizes.w);
    for (int i = 0; i < kernel->contraction->spatial; i++) {
        sizes.low[i] = job_parameter(job, i);
        sizes.window[i] = kernel->contraction->window[i];
    }
    contraction_bind(job->frame->env, &state->job, &sizes);

    Work work = {state->job.task_count, aligned_size(state->job.scratch_bytes), state->job.work / 8};
    state->epilogue_scratch = work.scratch_bytes;
    if (state->epilogue) {
        tiling_bind_epilogue(state->epilogue, job->frame);
        work.scratch_bytes += tiler_bytes(state->epilogue);
    }
    return work;
}

static void run_epilogue(void *user, const ContractTile *tile)
{
    tiler_run_region(user, tile->row, tile->rows, tile->column, tile->columns);
}

static float *floats_of(const Job *job, const Access *access)
{
    return access ? (float *)(void *)access_pointer(job->frame, access) : NULL;
}

static void run(const Job *job, int64_t begin, int64_t end)
{
    const ContractionCode *detail = job->detail;
    const ContractState *state = job->state;
    ContractData data = {
        .result = floats_of(job, &job->kernel->accesses[CONTRACTION_RESULT]),
        .x = floats_of(job, &job->kernel->accesses[CONTRACTION_X]),
        .w = floats_of(job, detail->weights),
        .addend = floats_of(job, detail->addend),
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

const Routine contraction_routine = {.new_state = new_state, .bind = bind, .run = run};
