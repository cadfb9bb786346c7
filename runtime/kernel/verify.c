#include "runtime/kernel/verify.h"

typedef struct PlanVerifier {
    const Plan *plan;
    int step;
    const Kernel *kernel; /* of that step; NULL while the stages or the outputs are checked */
    bool *filled;         /* by buffer: an earlier step has written it */
} PlanVerifier;

static void expect(const PlanVerifier *verifier, bool holds, const char *otherwise)
{
    if (holds)
        return;
    Env *env = verifier->plan->arena.env;
    env->site = verifier->kernel ? verifier->kernel->site : (Site){0};
    if (verifier->kernel)
        fail(env, "internal error: in kernel %d of the plan, %s", verifier->step, otherwise);
    fail(env, "internal error: in the plan, %s", otherwise);
}

static void verify_slots(const PlanVerifier *verifier, const Slot *slots, int count)
{
    const Plan *plan = verifier->plan;
    for (int i = 0; i < count; i++)
        expect(verifier, slots[i] >= 0 && slots[i] < plan->sizes.count && plan_size(plan, slots[i]),
               "a slot stands for no size");
}

static void verify_access(const PlanVerifier *verifier, const Access *access)
{
    expect(verifier, access->buffer >= 0 && access->buffer < verifier->plan->buffers.count,
           "an access names no buffer");
    const Buffer *buffer = plan_buffer(verifier->plan, access);
    expect(verifier, access->dtype == buffer->dtype, "an access has another element type than its buffer");
    expect(verifier, buffer->first_step <= verifier->step && verifier->step <= buffer->last_step,
           "a buffer is used outside its lifetime");
    bool is_given = buffer->kind == BUFFER_INPUT || buffer->kind == BUFFER_CONSTANT;
    if (access->written)
        expect(verifier, !is_given, "an input or a constant is written");
    else
        expect(verifier, is_given || verifier->filled[access->buffer],
               "a buffer is read before it is written");
    verify_slots(verifier, &access->offset, 1);
    verify_slots(verifier, access->shape, access->rank);
    verify_slots(verifier, access->strides, access->strides ? access->rank : 0);
}

static void verify_memory_instruction(const PlanVerifier *verifier, const Instruction *instruction)
{
    const Kernel *kernel = verifier->kernel;
    bool stores = instruction->opcode == OP_STORE;
    expect(verifier, instruction->access >= 0 && instruction->access < kernel->access_count,
           "an instruction names no access");
    const Access *access = &kernel->accesses[instruction->access];
    expect(verifier, access->dtype == instruction->dtype, "a load or a store changes the element type");
    expect(verifier, access->written == stores, "a load or a store goes the wrong way");
    expect(verifier, access->strides && access->rank == kernel->formula.rank,
           "an access lacks the axes of the iteration space");
    for (int axis = 0; axis < access->rank; axis++) {
        expect(verifier, access->shape[axis] == kernel->formula.extents[axis],
               "an access lacks the extents of the iteration space");
        bool moves = !dim_is(plan_size(verifier->plan, access->strides[axis]), 0);
        expect(verifier, instruction->spread || !moves || !has_axis(kernel->formula.reduced_axes, axis),
               "an access moves along a reduced axis, but is not spread");
    }
    if (instruction->opcode == OP_CONTRACTION)
        expect(verifier, kernel->contraction && access->buffer == kernel->accesses[CONTRACTION_RESULT].buffer,
               "an instruction reads a contraction that is not there");
}

static void verify_gather(const PlanVerifier *verifier, const Instruction *gather)
{
    const Kernel *kernel = verifier->kernel;
    expect(verifier, !kernel->contraction, "an epilogue gathers");
    expect(verifier,
           gather->lookup_count > 0 && gather->lookup_count <= MAX_RANK &&
               (gather->first_lookup + gather->lookup_count) * LOOKUP_PARAMETERS <= kernel->parameter_count &&
               gather->access + gather->lookup_count < kernel->access_count,
           "a gather lacks its lookups");
    verify_memory_instruction(verifier, gather);
    for (int i = gather->access + 1; i <= gather->access + gather->lookup_count; i++) {
        Instruction load = {OP_LOAD, .dtype = kernel->accesses[i].dtype, .access = i,
                            .spread = gather->spread};
        expect(verifier, dtype_is_integer(load.dtype), "an index is no integer");
        verify_memory_instruction(verifier, &load);
    }
}

static int operand_count_of(const PlanVerifier *verifier, const Instruction *instruction)
{
    switch (instruction->opcode) {
    case OP_POINTWISE:
        expect(verifier, primitive_is_pointwise(instruction->primitive), "a primitive is not pointwise");
        return verifier->plan->primitives[instruction->primitive]->operand_count;
    case OP_REDUCTION:
        expect(verifier, primitive_is_reduction(instruction->primitive), "a primitive is no reduction");
        expect(verifier, verifier->kernel->formula.reduced_axes, "a reduction has no axes");
        expect(verifier, !instruction->spread, "the result of a reduction is spread");
        return 1;
    case OP_GATHER: verify_gather(verifier, instruction); return 0;
    default: verify_memory_instruction(verifier, instruction); return instruction->opcode == OP_STORE;
    }
}

static bool types_agree(const Instruction *instruction, const DType *operands)
{
    switch (instruction->opcode == OP_POINTWISE ? instruction->primitive : PRIM_NONE) {
    case PRIM_CAST: return true;
    case PRIM_BITCAST: return dtype_size(operands[0]) == dtype_size(instruction->dtype);
    case PRIM_EQUAL:
    case PRIM_LESS:
    case PRIM_LESS_EQUAL: return operands[0] == operands[1] && instruction->dtype == BOOL;
    case PRIM_WHERE:
        return operands[0] == BOOL && operands[1] == operands[2] && operands[1] == instruction->dtype;
    default:
        for (int i = 0; i < instruction->operand_count; i++)
            if (operands[i] != instruction->dtype)
                return false;
        return true;
    }
}

static void verify_instruction(const PlanVerifier *verifier, int position)
{
    const Instruction *instructions = verifier->kernel->formula.instructions,
                      *instruction = instructions + position;
    expect(verifier, instruction->operand_count == operand_count_of(verifier, instruction),
           "an instruction has the wrong number of operands");
    DType types[MAX_OPERANDS] = {0};
    for (int i = 0; i < instruction->operand_count; i++) {
        int operand = instruction->operands[i];
        expect(verifier, operand >= 0 && operand < position && instructions[operand].opcode != OP_STORE,
               "an operand is no earlier value");
        expect(verifier,
               instruction->spread || instruction->opcode == OP_REDUCTION || !instructions[operand].spread,
               "a value is not spread although its operand is");
        types[i] = instructions[operand].dtype;
    }
    expect(verifier, types_agree(instruction, types), "the element types of an instruction disagree");
}

static bool control_has_its_parts(const Kernel *kernel)
{
    const Control *control = kernel->control;
    if (control->host)
        return kernel->access_count > 0;
    bool is_loop = control->primitive == PRIM_LOOP,
         reads_condition = !is_loop && !control_has_setting(kernel);
    bool fits = kernel->access_count == control->argument_count + reads_condition;
    for (int i = 0; i < 2 - is_loop; i++)
        fits = fits && control->bodies[i] &&
               control->bodies[i]->signature.output_count == control->result_count &&
               control->bodies[i]->signature.input_count == control->argument_count + is_loop;
    return fits;
}

static bool has_its_parts(const Kernel *kernel)
{
    const Formula *formula = &kernel->formula;
    switch (kernel->kind) {
    case KERNEL_FORMULA: return formula->count > 0 && (!kernel->is_carry || formula->count == 2);
    case KERNEL_CONTRACTION:
        return kernel->contraction && kernel->access_count >= contraction_access_count(kernel->contraction) &&
               kernel->parameter_count == kernel->contraction->spatial && !formula->reduced_axes;
    case KERNEL_SIZES: return kernel->access_count == 1;
    case KERNEL_PAD: return kernel->access_count == 3 && kernel->parameter_count == kernel->accesses->rank;
    case KERNEL_GATHER: return kernel->access_count == 3 && kernel->parameter_count == GATHER_AXIS + 1;
    case KERNEL_SCATTER: return kernel->access_count > SCATTER_COORDINATES && kernel->parameter_count == 1;
    case KERNEL_SORT: return kernel->access_count == 2 && kernel->parameter_count == SORT_DESCENDS + 1;
    case KERNEL_CONTROL: return kernel->control && control_has_its_parts(kernel);
    default:
        return kernel->op && kernel->access_count ==
                                 kernel->op->operand_count + (kernel->kind == KERNEL_DENSE ||
                                                              kernel->op->primitive == PRIM_SUPPRESS_BOXES);
    }
}

static void verify_kernel(const PlanVerifier *verifier)
{
    const Kernel *kernel = verifier->kernel;
    expect(verifier, has_its_parts(kernel), "the accesses or the parameters do not fit the kind of kernel");
    verify_slots(verifier, kernel->parameters, kernel->parameter_count);
    for (int i = 0; i < kernel->access_count; i++) {
        const Access *access = &kernel->accesses[i];
        verify_access(verifier, access);
        expect(verifier, !(kernel->op || kernel->control) || !access->strides,
               "a dense kernel has a strided access");
        verifier->filled[access->buffer] |= kernel->contraction && i == CONTRACTION_RESULT;
    }
    for (int i = 0; i < kernel->formula.count; i++)
        verify_instruction(verifier, i);
    int last = kernel->formula.count - 1;
    expect(verifier, last < 0 || kernel->formula.instructions[last].opcode == OP_STORE,
           "a formula does not end with a store");
    for (int i = 0; i < kernel->access_count; i++)
        verifier->filled[kernel->accesses[i].buffer] |= kernel->accesses[i].written;
    for (int i = 0; kernel->control && i < kernel->control->result_count; i++)
        if (kernel->control->results[i] != NO_BUFFER)
            verifier->filled[kernel->control->results[i]] = true;
}

static void verify_stage(PlanVerifier *verifier, Section steps, bool is_last, int end)
{
    const Plan *plan = verifier->plan;
    expect(verifier, steps.begin == verifier->step, "a stage does not follow the one before it");
    expect(verifier, is_last ? steps.end == end : steps.begin < steps.end && steps.end <= end,
           "the stages do not divide the steps among them");
    for (; verifier->step < steps.end; verifier->step++) {
        verifier->kernel = &plan->steps.items[verifier->step].kernel;
        verify_kernel(verifier);
        bool ends_stage = !is_last && verifier->step + 1 == steps.end;
        expect(verifier, ends_stage == kernel_measures(verifier->kernel),
               "a stage does not end where a size is measured");
    }
    verifier->kernel = NULL;
}

/* Its steps end where those of the next procedure begin. */
static void verify_procedure(PlanVerifier *verifier, const Procedure *procedure)
{
    const Plan *plan = verifier->plan;
    int next = procedure->number + 1;
    int end =
        next < plan->procedures.count ? plan->procedures.items[next]->stages->steps.begin : plan->steps.count;
    for (int i = 0; i < procedure->stage_count; i++)
        verify_stage(verifier, procedure->stages[i].steps, i + 1 == procedure->stage_count, end);
    for (const PlanResult *result = procedure->results;
         result < procedure->results + procedure->signature.output_count; result++) {
        verify_access(verifier, &result->access);
        bool has_buffer = plan_buffer(plan, &result->access)->kind == BUFFER_OUTPUT;
        expect(verifier, (has_buffer || result->is_omitted) && !result->access.strides,
               "an output is not dense, or has no buffer of its own kind");
    }
}

void plan_verify(const Plan *plan)
{
    Scratch scratch;
    Arena *arena = scratch_begin(plan->arena.env, &scratch);
    PlanVerifier verifier = {.plan = plan, .filled = NEW_ARRAY(arena, bool, plan->buffers.count)};
    for (int i = 0; i < plan->procedures.count; i++)
        verify_procedure(&verifier, plan->procedures.items[i]);
    scratch_end(&scratch);
}
