#include "runtime/cpu/chain.h"

#include "runtime/cpu/contract/microkernel.h"
#include "runtime/cpu/contraction.h"

#include <string.h>

enum {
    FIRST,
    MIDDLE,
    LAST,
    PART_COUNT,
    BAND = 64, /* columns are left out in bands of so many */
    FEWEST_ROWS = 48,
    MOST_ROWS = 144,
    CACHED_FLOATS = 128 << 10, /* a block should stay in the second-level cache */
    TASK_FLOATS = 8 << 10,     /* small matrices share a task up to this size */
};

typedef struct Local {
    int buffer, block; /* the one of the task's blocks of memory that it has */
    DType dtype;
} Local;

typedef struct ChainCode {
    const Kernel *kernels[PART_COUNT]; /* the middle one may be NULL */
    CpuCode codes[PART_COUNT];
    const Loop *gate; /* writes 1 in place of the first result where that counts, and else 0; or NULL */
    VEC(Local) locals;
    int block_count;
    size_t widest; /* of their elements, in bytes */
} ChainCode;

/* Whether a store depends on the contraction's result other than through that operand of that `where`. */
static bool bypasses(const Formula *formula, bool *depends, int where, int operand)
{
    for (int i = 0; i < formula->count; i++) {
        const Instruction *instruction = &formula->instructions[i];
        depends[i] = instruction->opcode == OP_CONTRACTION;
        for (int k = 0; k < instruction->operand_count; k++)
            depends[i] |= depends[instruction->operands[k]] && !(i == where && k == operand);
        if (depends[i] && instruction->opcode == OP_STORE)
            return true;
    }
    return false;
}

/* The instructions before a `where`, and then a store of whether it picks that operand. */
static Formula gate_formula(Arena *arena, const Formula *formula, int where, int operand, int access)
{
    Instruction *instructions = NEW_ARRAY(arena, Instruction, where + 3);
    memcpy(instructions, formula->instructions, (size_t)where * sizeof *instructions);
    int count = where, last = formula->instructions[where].operands[0];
    if (operand == 2) {
        instructions[count] = (Instruction){OP_POINTWISE, PRIM_NOT, BOOL, 1, .operands = {last}};
        last = count++;
    }
    instructions[count] = (Instruction){OP_POINTWISE, PRIM_CAST, F32, 1, .operands = {last}};
    instructions[count + 1] = (Instruction){OP_STORE, PRIM_NONE, F32, 1, {count}, .access = access};
    return (Formula){instructions, count + 2, formula->rank, formula->extents, 0, NULL};
}

static const Loop *compile_gate(CpuCompiler *compiler, const Kernel *kernel)
{
    const Formula *formula = &kernel->formula;
    Scratch scratch;
    Arena *arena = scratch_begin(compiler->temporary->env, &scratch);
    bool *depends = NEW_ARRAY(arena, bool, formula->count);
    const Loop *gate = NULL;
    for (int i = 0, access = -1; !gate && !kernel->contraction->result_is_kept && i < formula->count; i++) {
        const Instruction *instruction = &formula->instructions[i];
        access = instruction->opcode == OP_CONTRACTION ? instruction->access : access;
        for (int operand = 1; instruction->primitive == PRIM_WHERE && access >= 0 && operand <= 2;
             operand++) {
            if (gate || bypasses(formula, depends, i, operand) || depends[instruction->operands[0]])
                continue;
            Formula picks = gate_formula(arena, formula, i, operand, access);
            gate = compile_loop(compiler, kernel, &picks);
        }
    }
    scratch_end(&scratch);
    return gate;
}

static const Local *find_local(const ChainCode *code, int buffer)
{
    for (int i = 0; code->locals.items && i < code->locals.count; i++)
        if (code->locals.items[i].buffer == buffer)
            return &code->locals.items[i];
    return NULL;
}

/* A formula with one store makes it last, so it can overwrite what it reads. */
static void add_locals(Plan *plan, ChainCode *code, const Kernel *kernel)
{
    int stores = 0;
    for (int i = 0; i < kernel->access_count; i++)
        stores += kernel->accesses[i].written;
    for (const Access *access = kernel->accesses; access < kernel->accesses + kernel->access_count;
         access++) {
        if (!access->written || find_local(code, access->buffer))
            continue;
        code->widest = MAX(code->widest, dtype_size(access->dtype));
        const Local *first = code->locals.items;
        bool in_place = first && stores == 1 && first->dtype == access->dtype;
        PUSH(&plan->arena, &code->locals,
             (Local){access->buffer, in_place ? 0 : code->block_count++, access->dtype});
    }
}

typedef struct ChainState {
    void *parts[PART_COUNT];
    Tiling *gate;
    int64_t rows, columns;                   /* of the matrices between the steps, over the whole batch */
    int64_t span_rows, task_rows;            /* no task crosses from one span of rows into the next */
    size_t offsets[PART_COUNT], gate_offset; /* in the scratch memory, which starts with the blocks */
    size_t block_bytes;
    size_t kept_offsets[PART_COUNT]; /* of the KeptWeights of a matmul; 0 if it keeps none */
} ChainState;

static Job job_of_part(const Job *job, int part)
{
    const ChainCode *code = job->detail;
    const ChainState *state = job->state;
    return (Job){code->codes[part].routine,
                 code->kernels[part],
                 code->codes[part].detail,
                 state->parts[part],
                 job->frame,
                 job->scratch ? (char *)job->scratch + state->offsets[part] : NULL,
                 1};
}

static void *new_state(Arena *arena, const Job *given)
{
    const ChainCode *code = given->detail;
    Job job = *given;
    ChainState *state = job.state = NEW(arena, ChainState);
    for (int part = 0; part < PART_COUNT; part++) {
        Job own = job_of_part(&job, part);
        state->parts[part] = own.kernel ? own.routine->new_state(arena, &own) : NULL;
    }
    state->gate = code->gate ? tiling_new(arena, code->gate) : NULL;
    return state;
}

/* Which columns a task leaves out depends on its rows, and changes the order of its sums. So the tasks follow
 * from the sizes alone, and not from the number of threads. */
static void cut_rows(ChainState *state, int64_t matrix_rows)
{
    int64_t columns = MAX(state->columns, 1),
            most = MIN(MAX(CACHED_FLOATS / columns, FEWEST_ROWS), MOST_ROWS);
    state->span_rows = matrix_rows * MAX(TASK_FLOATS / columns / matrix_rows, 1);
    state->task_rows = state->span_rows > matrix_rows
                           ? state->span_rows
                           : round_up(divide_up(matrix_rows, divide_up(matrix_rows, most)), TILE_ROWS);
}

/* Where several tasks share one matrix of weights, makes room for it after the `used` bytes of scratch
 * memory. Returns the bytes that are then used. */
static size_t reserve_kept_weights(ChainState *state, int part, size_t used)
{
    const ContractInstance *instance = &((const ContractState *)state->parts[part])->instance;
    size_t bytes = instance->matrix_rows > state->task_rows ? contraction_kept_bytes(instance) : 0;
    state->kept_offsets[part] = bytes ? used : 0;
    return used + aligned_size(bytes);
}

static Work bind(const Job *job)
{
    const ChainCode *code = job->detail;
    ChainState *state = job->state;
    Job first = job_of_part(job, FIRST), last = job_of_part(job, LAST);
    Work of_last = last.routine->bind(&last);
    if (!of_last.tasks)
        return of_last;
    Work of_first = first.routine->bind(&first);
    const Access *x = &last.kernel->accesses[CONTRACTION_X], *result = x - 1;
    state->columns = job->frame->slots[x->shape[x->rank - 1]];
    state->rows = access_count(job->frame, result) / job->frame->slots[result->shape[result->rank - 1]];
    cut_rows(state,
             ((const ContractState *)(of_first.tasks ? first.state : last.state))->instance.matrix_rows);
    state->block_bytes =
        aligned_size((size_t)(MIN(state->task_rows, state->rows) * state->columns + 1) * code->widest);
    size_t used = state->block_bytes * (size_t)code->block_count;
    used = reserve_kept_weights(state, LAST, reserve_kept_weights(state, FIRST, used));
    state->offsets[FIRST] = used;
    state->offsets[LAST] = used += aligned_size(of_first.scratch_bytes);
    state->offsets[MIDDLE] = used += aligned_size(of_last.scratch_bytes);
    if (state->parts[MIDDLE]) {
        tiling_bind_rows(state->parts[MIDDLE], job->frame);
        used += aligned_size(interpreter_bytes(state->parts[MIDDLE]));
    }
    state->gate_offset = used;
    if (state->gate) {
        tiling_bind_epilogue(state->gate, job->frame);
        used += interpreter_bytes(state->gate);
    }
    return (Work){divide_up(state->rows, state->span_rows) * divide_up(state->span_rows, state->task_rows),
                  used, of_first.cost + of_last.cost + (double)state->rows * (double)state->columns};
}

/* A chain at work on one thread. */
typedef struct ChainRun {
    const Job *job;
    const ChainState *state;
    Job first, last;
    ContractData first_data, last_data;
    Interpreter *middle, *gate;
    int64_t row, rows; /* of the current task */
} ChainRun;

/* Where a local buffer would start if the rows before the task's lay in front of its block. */
static char *base_of(const ChainRun *run, int buffer)
{
    const Local *local = find_local(run->job->detail, buffer);
    uintptr_t block = (uintptr_t)run->job->scratch + (size_t)local->block * run->state->block_bytes;
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    return (char *)(block - (uintptr_t)(run->row * run->state->columns) * dtype_size(local->dtype));
}

static void move_locals(ChainRun *run)
{
    const ChainCode *code = run->job->detail;
    Interpreter *const interpreters[] = {run->first_data.user, run->middle, run->gate};
    for (const Local *local = code->locals.items; local < code->locals.items + code->locals.count; local++)
        for (int i = 0; i < COUNT(interpreters); i++)
            if (interpreters[i])
                interpreter_move_buffer(interpreters[i], local->buffer, base_of(run, local->buffer));
    run->first_data.result =
        (float *)(void *)base_of(run, run->first.kernel->accesses[CONTRACTION_RESULT].buffer);
    run->last_data.x = base_of(run, run->last.kernel->accesses[CONTRACTION_X].buffer);
}

/* Whether the task's rows of a matrix are 0 in the band from that column on. A gate writes the band first. */
static bool band_is_zero(const ChainRun *run, const float *matrix, Interpreter *gate, int64_t column)
{
    int64_t columns = MIN(BAND, run->state->columns - column);
    if (gate)
        interpreter_run_block(gate, run->row, run->rows, column, columns);
    for (int64_t row = run->row + run->rows - 1; row >= run->row; row--) {
        static const float zeros[BAND];
        /* NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): to take -0 for a number only costs time */
        if (memcmp(matrix + row * run->state->columns + column, zeros, (size_t)columns * sizeof(float)) != 0)
            return false;
    }
    return true;
}

/* The task's block without the bands of zeros at both its ends. */
static ResultBlock trimmed(const ChainRun *run, const float *matrix, Interpreter *gate)
{
    int64_t begin = 0, end = run->state->columns;
    while (end > BAND && band_is_zero(run, matrix, gate, (end - 1) / BAND * BAND))
        end = (end - 1) / BAND * BAND;
    while (begin + BAND < end && band_is_zero(run, matrix, gate, begin))
        begin += BAND;
    return (ResultBlock){run->row, run->rows, begin, end - begin};
}

static void run_first(const ChainRun *run)
{
    const ContractInstance *instance = &((const ContractState *)run->first.state)->instance;
    const Access *x = &run->first.kernel->accesses[CONTRACTION_X];
    int64_t columns = run->state->columns;
    ResultBlock block = {run->row, run->rows, 0, columns};
    if (run->gate)
        block = trimmed(run, run->first_data.result, run->gate);
    contraction_run_block(instance, &run->first_data, block, 0, run->job->frame->slots[x->shape[x->rank - 1]],
                          run->first.scratch);
    int64_t end = block.column + block.columns;
    if (block.columns < columns) {
        interpreter_run_block(run->first_data.user, run->row, run->rows, 0, block.column);
        interpreter_run_block(run->first_data.user, run->row, run->rows, end, columns - end);
    }
}

static void run_last(const ChainRun *run)
{
    const Access *result = &run->last.kernel->accesses[CONTRACTION_RESULT];
    ResultBlock terms = trimmed(run, run->last_data.x, NULL);
    ResultBlock block = {run->row, run->rows, 0, run->job->frame->slots[result->shape[result->rank - 1]]};
    contraction_run_block(&((const ContractState *)run->last.state)->instance, &run->last_data, block,
                          terms.column, terms.columns, run->last.scratch);
}

/* Returns `kept`, or NULL if that matmul has no room for them. */
static KeptWeights *start_kept_weights(const Job *job, int part, KeptWeights *kept)
{
    size_t offset = ((const ChainState *)job->state)->kept_offsets[part];
    *kept = (KeptWeights){.panels = (void *)((char *)job->scratch + offset)};
    return offset ? kept : NULL;
}

static void run_tasks(const Job *job, int64_t begin, int64_t end)
{
    const ChainState *state = job->state;
    ChainRun run = {job, state, job_of_part(job, FIRST), .last = job_of_part(job, LAST)};
    run.first_data = contraction_data(&run.first);
    run.last_data = contraction_data(&run.last);
    KeptWeights of_first, of_last;
    if (end - begin > 1) { /* a single task would not use them again */
        run.first_data.kept = start_kept_weights(job, FIRST, &of_first);
        run.last_data.kept = start_kept_weights(job, LAST, &of_last);
    }
    if (state->parts[MIDDLE])
        run.middle = interpreter_begin(state->parts[MIDDLE], job->frame, job_of_part(job, MIDDLE).scratch);
    if (state->gate)
        run.gate = interpreter_begin(state->gate, job->frame, (char *)job->scratch + state->gate_offset);
    int64_t tasks_of_span = divide_up(state->span_rows, state->task_rows);
    for (int64_t task = begin; task < end; task++) {
        int64_t within = task % tasks_of_span * state->task_rows;
        run.row = task / tasks_of_span * state->span_rows + within;
        run.rows = MIN(MIN(state->task_rows, state->span_rows - within), state->rows - run.row);
        move_locals(&run);
        if (state->columns)
            run_first(&run);
        if (state->columns && run.middle)
            interpreter_run_rows(run.middle, run.row, run.rows);
        run_last(&run);
    }
}

static Work bind_nothing(const Job *job)
{
    (void)job;
    return (Work){.tasks = 0};
}

static const Routine chain_routine = {.new_state = new_state, .bind = bind, .run = run_tasks};
static const Routine idle_routine = {.bind = bind_nothing};

CpuCode compile_chain(CpuCompiler *compiler, Step *last)
{
    Plan *plan = compiler->plan;
    static const CpuCode idle = {&idle_routine, NULL};
    ChainCode *code = NEW(&plan->arena, ChainCode);
    Step *steps[PART_COUNT] = {last - (last->kernel.chain_length - 1), last - 1, last};
    for (int part = 0; part < PART_COUNT; part++) {
        if (part == MIDDLE && steps[MIDDLE] == steps[FIRST])
            continue;
        code->kernels[part] = &steps[part]->kernel;
        code->codes[part] = *(const CpuCode *)steps[part]->code;
        steps[part]->code = &idle;
        if (part != LAST)
            add_locals(plan, code, code->kernels[part]);
    }
    code->gate = compile_gate(compiler, code->kernels[FIRST]);
    return (CpuCode){&chain_routine, code};
}
