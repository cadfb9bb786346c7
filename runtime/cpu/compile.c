#include "runtime/cpu/compile.h"

#include "runtime/cpu/chain.h"
#include "runtime/cpu/epilogue.h"
#include "runtime/cpu/generate/generate.h"
#include "runtime/cpu/input_readers.h"
#include "runtime/cpu/lines.h"
#include "runtime/cpu/plain_matmul.h"
#include "runtime/cpu/routines.h"
#include "runtime/kernel/fallback.h"

#include <string.h>

/* What a run needs of a buffer, from least to most. */
typedef enum BufferNeed { NEED_NOTHING, NEED_BYTES, NEED_ALIGNED } BufferNeed;

static const Routine no_routine = {.run = NULL};

static void note_needs(BufferNeed *needs, const Access *accesses, int count, BufferNeed need)
{
    for (int i = 0; accesses && i < count; i++)
        needs[accesses[i].buffer] = MAX(needs[accesses[i].buffer], need);
}

/* A loop would widen integers only to narrow them again. */
static CpuCode compile_formula(CpuCompiler *compiler, const Kernel *kernel)
{
    const Formula *formula = &kernel->formula;
    if (formula->count == 2 && !formula->lookups && dtype_is_integer(formula->instructions->dtype))
        return (CpuCode){&copy_routine, NULL};
    return (CpuCode){&loop_routine, compile_loop(compiler, kernel, formula)};
}

static const LineCode *line_code(Plan *plan, Isa isa)
{
    LineCode code = {ISA_SELECT(isa, line_loops), ISA_SELECT(isa, tile_copies)};
    return COPY_ARRAY(&plan->arena, LineCode, &code, 1);
}

static CpuCode compile_dense(Plan *plan, const Kernel *kernel, Isa isa)
{
    for (int i = 0; i < kernel->access_count; i++)
        if (dtype_is_packed(kernel->accesses[i].dtype))
            return (CpuCode){&fallback_routine, NULL};
    switch (kernel->op->primitive) {
    case PRIM_IOTA: return (CpuCode){&iota_routine, ISA_SELECT(isa, picks)};
    case PRIM_PAD: return (CpuCode){&pad_routine, NULL};
    case PRIM_ARGMAX:
    case PRIM_CUMSUM:
    case PRIM_CUMPROD: return (CpuCode){&along_axis_routine, line_code(plan, isa)};
    case PRIM_NONZERO:
        return (CpuCode){kernel->kind == KERNEL_MEASURE ? &count_nonzero_routine : &nonzero_routine, NULL};
    case PRIM_EXTENT:
    case PRIM_RANDOM_KEY:
    case PRIM_SUPPRESS_BOXES: return (CpuCode){&shared_routine, NULL};
    default: return (CpuCode){&fallback_routine, NULL};
    }
}

static CpuCode compile_kernel(CpuCompiler *compiler, const Kernel *kernel)
{
    switch (kernel->kind) {
    case KERNEL_FORMULA: return compile_formula(compiler, kernel);
    case KERNEL_CONTRACTION:
        if (kernel->accesses->dtype == F32 || is_integer_product(kernel))
            return (CpuCode){&contraction_routine, compile_contraction(compiler, kernel)};
        return (CpuCode){&plain_matmul_routine, ISA_SELECT(compiler->isa, plain_matmuls)};
    case KERNEL_SIZES: return (CpuCode){&sizes_routine, NULL};
    case KERNEL_PAD: return (CpuCode){&pad_routine, NULL};
    case KERNEL_SCATTER: return (CpuCode){&scatter_routine, ISA_SELECT(compiler->isa, picks)};
    case KERNEL_SORT: return (CpuCode){&sort_routine, line_code(compiler->plan, compiler->isa)};
    case KERNEL_CONTROL: return (CpuCode){&no_routine, NULL};
    default: return compile_dense(compiler->plan, kernel, compiler->isa);
    }
}

/* A gather reads its table as bytes, so a large one need not be copied out of its file to align it. */
static void note_formula_needs(BufferNeed *needs, const Kernel *kernel)
{
    for (int i = 0; i < kernel->formula.count; i++) {
        const Instruction *instruction = &kernel->formula.instructions[i];
        if (instruction->opcode != OP_POINTWISE && instruction->opcode != OP_REDUCTION)
            note_needs(needs, &kernel->accesses[instruction->access], 1 + instruction->lookup_count,
                       instruction->opcode == OP_GATHER ? NEED_BYTES : NEED_ALIGNED);
    }
}

/* A contraction no longer reads what it has packed or folded. */
static void note_kernel_needs(BufferNeed *needs, const Kernel *kernel, CpuCode code)
{
    if (code.routine == &loop_routine) {
        note_formula_needs(needs, kernel);
        return;
    }
    if (code.routine != &contraction_routine) {
        note_needs(needs, kernel->accesses, kernel->access_count,
                   code.routine->any_alignment ? NEED_BYTES : NEED_ALIGNED);
        return;
    }
    const ContractionCode *contraction = code.detail;
    note_needs(needs, &kernel->accesses[CONTRACTION_X], 1, NEED_ALIGNED);
    note_needs(needs, contraction->weights, 1, NEED_ALIGNED);
    for (int i = CONTRACTION_WEIGHTS + 1; i < contraction_access_count(kernel->contraction); i++) {
        Quantization x = kernel->contraction->of_x;
        if (contraction->weights || i == x.zero || i == x.scale)
            note_needs(needs, &kernel->accesses[i], 1, NEED_ALIGNED);
    }
    note_needs(needs, contraction->addend, 1, NEED_ALIGNED);
    if (contraction->epilogue)
        note_needs(needs, contraction->epilogue->accesses,
                   contraction->epilogue->storage_counts[STORAGE_ACCESS], NEED_ALIGNED);
}

/* Gives each blob the number of its bytes that runs read. */
static Map count_needed_bytes(Arena *arena, const Plan *plan, const BufferNeed *needs)
{
    Map counts = {0};
    for (int i = 0; i < plan->buffers.count; i++) {
        const Buffer *buffer = &plan->buffers.items[i];
        if (buffer->kind != BUFFER_CONSTANT || !needs[i] || !buffer->bytes.blob)
            continue;
        if (!map_get(&counts, buffer->bytes.blob))
            map_put(arena, &counts, buffer->bytes.blob, NEW(arena, size_t));
        *(size_t *)map_get(&counts, buffer->bytes.blob) += buffer->bytes.size;
    }
    return counts;
}

/* A few biases must not keep a whole model in memory, whose other weights were packed. */
static bool is_worth_keeping(const Blob *blob, const Map *needed_bytes)
{
    return blob->storage == BLOB_MAPPED_FILE ||
           *(const size_t *)map_get(needed_bytes, blob) >= blob->size / 4 * 3;
}

/* A constant is read where it lies, if its alignment allows. */
static void keep_constant(Plan *plan, Buffer *buffer, BufferNeed need, const Map *needed_bytes)
{
    ConstantBytes bytes = buffer->bytes;
    plan->weight_bytes += bytes.size;
    bool aligned = (uintptr_t)bytes.data % dtype_size(buffer->dtype) == 0;
    if (bytes.blob && (aligned || need == NEED_BYTES) && is_worth_keeping(bytes.blob, needed_bytes)) {
        PUSH(&plan->arena, &plan->blobs, blob_retain(bytes.blob));
        buffer->address.block = (void *)bytes.data;
        return;
    }
    buffer->address.block = memcpy(arena_alloc(&plan->arena, MAX(bytes.size, 1), 1), bytes.data, bytes.size);
    blob_rest(bytes.blob, bytes.data, bytes.size);
}

/* Of the buffers that have the same bytes, the first takes on the needs of all. */
static void keep_constants(Arena *arena, Plan *plan, BufferNeed *needs)
{
    const int *firsts = plan_first_of_same_bytes(arena, plan);
    for (int i = 0; i < plan->buffers.count; i++) {
        BufferNeed need = needs[i];
        needs[i] = NEED_NOTHING;
        needs[firsts[i]] = MAX(needs[firsts[i]], need);
    }
    Map needed_bytes = count_needed_bytes(arena, plan, needs);
    Buffer *buffers = plan->buffers.items;
    for (int i = 0; i < plan->buffers.count; i++)
        if (firsts[i] != i)
            buffers[i].address = buffers[firsts[i]].address;
        else if (buffers[i].kind == BUFFER_CONSTANT && needs[i])
            keep_constant(plan, &buffers[i], needs[i], &needed_bytes);
}

static size_t constant_bytes_in(const Plan *plan, int begin, int end)
{
    size_t bytes = 0;
    for (int i = begin; i < end; i++)
        bytes += plan->buffers.items[i].bytes.size;
    return bytes;
}

static bool has_few_weights(const Plan *plan, const Procedure *procedure)
{
    enum { CACHED_BYTES = 8 << 20 };
    const Stage *first = procedure->stages, *last = first + procedure->stage_count - 1;
    return constant_bytes_in(plan, first->buffers.begin, last->buffers.end) <= CACHED_BYTES;
}

/* A model with narrow weights should take little more memory than its file. */
static size_t spare_bytes_of(const Plan *plan)
{
    enum { FEWEST_BYTES = 2 << 20 };
    return MAX(constant_bytes_in(plan, 0, plan->buffers.count) / 4, (size_t)FEWEST_BYTES);
}

static void compile_step(CpuCompiler *compiler, Step *step, BufferNeed *needs)
{
    Plan *plan = compiler->plan;
    plan->arena.env->site = step->kernel.site;
    CpuCode code =
        step->fallback ? (CpuCode){&fallback_routine, NULL} : compile_kernel(compiler, &step->kernel);
    step->code = COPY_ARRAY(&plan->arena, CpuCode, &code, 1);
    if (code.routine == &fallback_routine)
        fallback_mark(plan, step, "the CPU");
    note_kernel_needs(needs, &step->kernel, code);
    if (step->kernel.chain_length)
        step->code = COPY_ARRAY(&plan->arena, CpuCode, (CpuCode[]){compile_chain(compiler, step)}, 1);
}

void cpu_compile(Target *target, Plan *plan)
{
    (void)target;
    Env *env = plan->arena.env;
    Site site = env->site;
    Scratch scratch;
    CpuCompiler compiler = {plan, isa_choose(), .temporary = scratch_begin(env, &scratch),
                            .spare_bytes = spare_bytes_of(plan)};
    BufferNeed *needs = NEW_ARRAY(compiler.temporary, BufferNeed, plan->buffers.count);
    for (int number = 0; number < plan->procedures.count; number++) {
        const Procedure *procedure = plan->procedures.items[number];
        compiler.weights_stay_cached = has_few_weights(plan, procedure);
        for (int i = procedure->stages->steps.begin;
             i < procedure->stages[procedure->stage_count - 1].steps.end; i++)
            compile_step(&compiler, &plan->steps.items[i], needs);
    }
    env->site = site;
    find_input_readers(plan);
    generate_machine_code(plan, compiler.loops.items, compiler.loops.count, compiler.isa);
    keep_constants(compiler.temporary, plan, needs);
    scratch_end(&scratch);
}
