#include "runtime/cpu/input_readers.h"

static const Instruction *instruction_with(const Formula *formula, int access)
{
    for (const Instruction *at = formula->instructions; at && at < formula->instructions + formula->count;
         at++)
        if (at->opcode != OP_POINTWISE && at->opcode != OP_REDUCTION && access >= at->access &&
            access <= at->access + at->lookup_count)
            return at;
    return NULL;
}

/* The last step of a chain lists what the others read only to keep that alive. */
static bool is_only_listed(const Kernel *kernel, int access)
{
    return kernel->chain_length && access >= contraction_access_count(kernel->contraction) &&
           !instruction_with(&kernel->formula, access);
}

/* An epilogue does not: it may have been compiled on the grounds that an operand lies as the result does. */
static bool takes_any_strides(const Step *step, int access)
{
    const Kernel *kernel = &step->kernel;
    if (step->fallback || kernel->is_carry)
        return false;
    if (kernel->kind == KERNEL_FORMULA) {
        const Instruction *reader = instruction_with(&kernel->formula, access);
        return reader && reader->opcode == OP_LOAD && !dtype_is_packed(reader->dtype);
    }
    return kernel->kind == KERNEL_CONTRACTION && kernel->accesses[access].dtype == F32 &&
           (access == CONTRACTION_X ||
            (access == CONTRACTION_WEIGHTS && contraction_has_weights(kernel->contraction)));
}

static void note_reader(Plan *plan, int step, int index, InputReaders *readers)
{
    const Kernel *kernel = &plan->steps.items[step].kernel;
    readers->needs_dense |=
        step >= plan->entry->stages[0].steps.end || !takes_any_strides(&plan->steps.items[step], index);
    bool is_matmul = kernel->contraction && kernel->contraction->primitive == PRIM_MATMUL;
    bool is_pointwise = kernel->kind == KERNEL_FORMULA && !kernel->formula.reduced_axes;
    readers->is_read_once = !readers->accesses.count && (is_matmul || is_pointwise);
    PUSH(&plan->arena, &readers->accesses, &kernel->accesses[index]);
}

void find_input_readers(Plan *plan)
{
    const Procedure *entry = plan->entry;
    InputReaders *readers = NEW_ARRAY(&plan->arena, InputReaders, entry->signature.input_count);
    for (int i = 0; i < entry->donation_count; i++)
        readers[entry->donations[i].input].needs_dense = true;
    for (int step = 0; step < entry->stages[entry->stage_count - 1].steps.end; step++) {
        const Kernel *kernel = &plan->steps.items[step].kernel;
        for (int i = 0; i < kernel->access_count; i++) {
            const Buffer *buffer = plan_buffer(plan, &kernel->accesses[i]);
            if (buffer->kind == BUFFER_INPUT && !is_only_listed(kernel, i))
                note_reader(plan, step, i, &readers[buffer->input]);
        }
    }
    plan->input_readers = readers;
}
