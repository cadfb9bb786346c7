#include "runtime/device/source/mapping.h"

enum {
    /* The length of a chunk, in a formula with reductions and in one without. */
    ROW_VECTORS = 8,
    POINTWISE_VECTORS = 2,
    POINTWISE_SCALARS = 4,
    /* While a group combines its totals it moves no memory, so several should share a processor. Four leave a
     * thread 64 registers, which hold a chunk and a short formula with two totals, as that of a norm is. */
    RESIDENT_SHORT_REDUCTIONS = 4,
    RESIDENT_REDUCTIONS = 2,
    SHORT_FORMULA = 32,
    MOST_STAGED_LOADS = 4,
    STAGED_WORDS = 32,           /* the registers of a thread that hold a chunk */
    MOST_UNROLLED_VALUES = 4096, /* instructions times the elements of a chunk: it bounds the code */
};

static bool stride_is(const FormulaMapping *mapping, const Access *access, int axis, int64_t value)
{
    return dim_is(plan_size(mapping->plan, access->strides[axis]), value);
}

/* A scattered store costs more than a scattered load, so a transposing copy follows its first store. */
static int dense_axis_of_store(const FormulaMapping *mapping)
{
    const Kernel *kernel = mapping->kernel;
    const Access *store = kernel->accesses;
    while (!store->written)
        store++;
    int axis = store->rank - 1;
    while (axis >= 0 && !stride_is(mapping, store, axis, 1))
        axis--;
    return axis < 0 ? store->rank - 1 : axis;
}

static void list_axes(FormulaMapping *mapping)
{
    const Formula *formula = &mapping->kernel->formula;
    bool has_own_order = formula->reduced_axes || mapping->kernel->contraction;
    mapping->vector_axis = has_own_order ? formula->rank - 1 : dense_axis_of_store(mapping);
    for (int i = 0; i < formula->rank; i++) {
        int axis = i + 1 == formula->rank ? mapping->vector_axis : i + (i >= mapping->vector_axis);
        bool walked = !formula->reduced_axes || has_axis(formula->reduced_axes, axis);
        AxisList *list = walked ? &mapping->walked : &mapping->kept;
        list->items[list->count++] = axis;
        mapping->lanes_are_rows = !walked;
    }
}

static void note_stride(Arena *arena, FormulaMapping *mapping, Slot stride)
{
    for (int i = 0; i < mapping->strides.count; i++)
        if (mapping->strides.items[i] == stride)
            return;
    PUSH(arena, &mapping->strides, stride);
}

/* Returns whether the access moves along every axis, and so is as large as the whole space. */
static bool map_access(Arena *arena, FormulaMapping *mapping, const Access *access, MappedInstruction *mapped)
{
    int moving_axes = 0, last = mapping->vector_axis;
    for (int axis = 0; axis < access->rank; axis++) {
        if (stride_is(mapping, access, axis, 0))
            continue;
        moving_axes++;
        if (!stride_is(mapping, access, axis, 1))
            note_stride(arena, mapping, access->strides[axis]);
    }
    mapped->lanes = last < 0 || stride_is(mapping, access, last, 0) ? LANES_SAME
                    : stride_is(mapping, access, last, 1)           ? LANES_DENSE
                                                                    : LANES_STRIDED;
    if (!mapping->kernel->formula.reduced_axes)
        mapped->walks = moving_axes > 0 || access->written;
    return moving_axes == access->rank;
}

static void follow_operands(FormulaMapping *mapping, int position)
{
    const Instruction *instructions = mapping->kernel->formula.instructions,
                      *instruction = instructions + position;
    MappedInstruction *mapped = &mapping->instructions[position];
    for (int i = 0; i < instruction->operand_count; i++) {
        const MappedInstruction *operand = &mapping->instructions[instruction->operands[i]];
        int known_from = operand->pass + (instructions[instruction->operands[i]].opcode == OP_REDUCTION);
        mapped->pass = MAX(mapped->pass, known_from);
        mapped->walks |= operand->walks && instruction->opcode != OP_REDUCTION;
    }
    if (instruction->opcode == OP_REDUCTION) {
        mapping->reduction_count++;
        mapping->reducing_passes = MAX(mapping->reducing_passes, mapped->pass + 1);
    }
    mapping->rereads |= mapped->pass > 0 && mapped->walks;
    mapping->stores_rows |= instruction->opcode == OP_STORE && !mapped->walks;
}

/* The sizes of the elements that make up most of the traffic. */
typedef struct Traffic {
    size_t narrowest, widest, staged_bytes;
    int staged_loads;
} Traffic;

static void map_instruction(Arena *arena, FormulaMapping *mapping, int position, Traffic *traffic)
{
    const Kernel *kernel = mapping->kernel;
    const Instruction *instruction = &kernel->formula.instructions[position];
    MappedInstruction *mapped = &mapping->instructions[position];
    mapped->is_literal = plan_loads_scalar(mapping->plan, kernel, instruction, &mapped->literal);
    if (mapped->is_literal)
        return;
    mapped->walks = instruction->spread;
    mapped->uses_memory = instruction->opcode != OP_POINTWISE && instruction->opcode != OP_REDUCTION;
    if (mapped->uses_memory) {
        size_t size = dtype_size(instruction->dtype);
        bool is_large =
            map_access(arena, mapping, &kernel->accesses[instruction->access], mapped) && mapped->walks;
        traffic->widest = MAX(traffic->widest, size);
        traffic->narrowest = is_large ? MIN(traffic->narrowest, size) : traffic->narrowest;
        mapped->staged =
            is_large && instruction->opcode != OP_STORE && traffic->staged_loads < MOST_STAGED_LOADS;
        traffic->staged_loads += mapped->staged;
        traffic->staged_bytes += mapped->staged ? size : 0;
    }
    follow_operands(mapping, position);
}

/* An epilogue takes the vectors that its contraction makes. Otherwise a vector is shortened to divide an axis
 * of known size, such as the 4 channels of a group. */
static int choose_lanes(const FormulaMapping *mapping, Traffic traffic)
{
    const Kernel *kernel = mapping->kernel;
    if (kernel->contraction)
        return VECTOR_BYTES / (int)dtype_size(kernel->accesses[CONTRACTION_RESULT].dtype);
    int lanes = traffic.narrowest <= 2 && traffic.widest <= 4 ? 8 : 4;
    int64_t extent;
    if (mapping->vector_axis >= 0 &&
        dim_as_int(plan_size(mapping->plan, kernel->formula.extents[mapping->vector_axis]), &extent))
        while (lanes > 2 && extent % lanes)
            lanes /= 2;
    return lanes;
}

/* A CPU keeps a row in its cache, not in registers, and long chunks would only make it slow to compile. */
static void size_chunks(FormulaMapping *mapping, Traffic traffic, const Device *device)
{
    mapping->lanes[VARIANT_VECTOR] = choose_lanes(mapping, traffic);
    mapping->lanes[VARIANT_SCALAR] = 1;
    for (int variant = 0; variant < VARIANT_COUNT; variant++) {
        int lanes = mapping->lanes[variant], vectors = mapping->reducing_passes ? ROW_VECTORS
                                                       : lanes > 1              ? POINTWISE_VECTORS
                                                                                : POINTWISE_SCALARS;
        int words = (int)(traffic.staged_bytes * (size_t)lanes + 3) / 4;
        while (vectors > 1 && (vectors * words > STAGED_WORDS ||
                               vectors * lanes * mapping->kernel->formula.count > MOST_UNROLLED_VALUES))
            vectors /= 2;
        mapping->chunk_vectors[variant] = device->is_cpu ? 1 : vectors;
    }
    bool is_short = mapping->kernel->formula.count <= SHORT_FORMULA && mapping->reduction_count <= 2 &&
                    !mapping->lanes_are_rows;
    mapping->resident_groups = !mapping->reducing_passes ? 1
                               : is_short                ? RESIDENT_SHORT_REDUCTIONS
                                                         : RESIDENT_REDUCTIONS;
}

const FormulaMapping *map_formula(Arena *arena, const Plan *plan, const Kernel *kernel, const Device *device)
{
    FormulaMapping *mapping = NEW(arena, FormulaMapping);
    *mapping = (FormulaMapping){.plan = plan, .kernel = kernel};
    mapping->instructions = NEW_ARRAY(arena, MappedInstruction, kernel->formula.count);
    list_axes(mapping);
    Traffic traffic = {.narrowest = sizeof(uint64_t)};
    for (int i = 0; i < kernel->formula.count; i++)
        map_instruction(arena, mapping, i, &traffic);
    size_chunks(mapping, traffic, device);
    return mapping;
}
