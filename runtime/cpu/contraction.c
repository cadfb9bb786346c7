/* The routine for a matmul, a conv or a window on f32 or on narrow operands. It hands the bound sizes and
 * addresses to contract/, and runs the epilogue's loop on each finished block of the result. */
#include "runtime/cpu/contraction.h"

#include "runtime/cpu/routines.h"

static void *new_state(Arena *arena, const Job *job)
{
    const ContractionCode *code = job->detail;
    ContractState *state = NEW(arena, ContractState);
    state->instance = contraction_instance_new(arena, code->packed);
    if (code->epilogue)
        state->epilogue = tiling_new(arena, code->epilogue);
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
    const ContractionCode *code = job->detail;
    ContractState *state = job->state;
    ContractSizes sizes = {.threads = job->threads};
    read_layout(job->frame, &kernel->accesses[CONTRACTION_RESULT], &sizes.result);
    read_layout(job->frame, &kernel->accesses[CONTRACTION_X], &sizes.x);
    if (code->weights)
        read_layout(job->frame, code->weights, &sizes.w);
    for (int i = 0; i < kernel->contraction->spatial; i++) {
        sizes.low[i] = job_parameter(job, i);
        sizes.window[i] = kernel->contraction->window[i];
    }
    contraction_bind(job->frame->env, &state->instance, &sizes);

    Work work = {state->instance.task_count, aligned_size(state->instance.scratch_bytes),
                 state->instance.multiply_adds / 8};
    state->epilogue_scratch = work.scratch_bytes;
    if (state->epilogue) {
        tiling_bind_epilogue(state->epilogue, job->frame);
        work.scratch_bytes += interpreter_bytes(state->epilogue);
    }
    return work;
}

static void run_epilogue(void *user, const ResultBlock *block)
{
    interpreter_run_block(user, block->row, block->rows, block->column, block->columns);
}

static float *floats_of(const Job *job, const Access *access)
{
    return access ? (float *)(void *)access_pointer(job->frame, access) : NULL;
}

/* The one number of a table of x. */
static double number_of(const Job *job, int position, double otherwise)
{
    const Access *table = &job->kernel->accesses[position];
    return position ? scalar_cast(scalar_load(table->dtype, access_pointer(job->frame, table), 0),
                                  table->dtype, F64)
                          .f
                    : otherwise;
}

static void add_quantization(const Job *job, ContractData *data)
{
    const ContractionCode *code = job->detail;
    const Access *accesses = job->kernel->accesses;
    Quantization x = job->kernel->contraction->of_x, weights = job->kernel->contraction->of_weights;
    data->x_scales = x.block ? floats_of(job, &accesses[x.scale]) : NULL;
    data->x_scale = (float)number_of(job, x.block ? 0 : x.scale, 1);
    data->x_zero = (int)number_of(job, x.zero, 0);
    data->stores_sums = accesses[CONTRACTION_RESULT].dtype == I32;
    data->levels = code->levels ? access_pointer(job->frame, code->levels) : NULL;
    data->level_zero = code->level_zero;
    if (code->weights && weights.zero) {
        const Access *zeros = &accesses[weights.zero];
        data->w_zeros = (LevelTable){access_pointer(job->frame, zeros), zeros->dtype, 0,
                                     .column_stride = job->frame->slots[zeros->strides[1]]};
    }
}

ContractData contraction_data(const Job *job)
{
    const ContractionCode *code = job->detail;
    const ContractState *state = job->state;
    ContractData data = {
        .result = floats_of(job, &job->kernel->accesses[CONTRACTION_RESULT]),
        .x = access_pointer(job->frame, &job->kernel->accesses[CONTRACTION_X]),
        .w = code->weights ? access_pointer(job->frame, code->weights) : NULL,
        .addend = floats_of(job, code->addend),
        .bias = code->bias,
        .clamp = code->clamp,
        .low = code->low,
        .high = code->high,
    };
    if (is_integer_product(job->kernel))
        add_quantization(job, &data);
    if (state->epilogue) {
        data.epilogue = run_epilogue;
        data.user =
            interpreter_begin(state->epilogue, job->frame, (char *)job->scratch + state->epilogue_scratch);
    }
    return data;
}

static void run(const Job *job, int64_t begin, int64_t end)
{
    const ContractState *state = job->state;
    ContractData data = contraction_data(job);
    for (int64_t task = begin; task < end; task++)
        contraction_run(&state->instance, &data, task, job->scratch);
}

const Routine contraction_routine = {.new_state = new_state, .bind = bind, .run = run};
