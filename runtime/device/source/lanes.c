#include "runtime/device/source/lanes.h"

#include "runtime/device/source/scalar.h"

void write_counters(const FormulaWriter *writer, const AxisList *axes, const char *position)
{
    for (int i = axes->count - 1; i >= 0; i--) {
        int axis = axes->items[i], lanes = axis == writer->mapping->vector_axis ? writer->lanes : 1;
        if (i == 0) {
            text_format(writer->text, "const Index k%d = %s * %d;\n", axis, position, lanes);
            return;
        }
        text_format(writer->text,
                    "const Index q%d = divide_%s(%s, n%d, n%d_magic), k%d = (%s - q%d * (Index)n%d) * %d;\n",
                    axis, writer->index_type, position, axis, axis, axis, position, axis, axis, lanes);
        position = arena_format(writer->text->arena, "q%d", axis);
    }
}

static const Access *access_of(const FormulaWriter *writer, int position)
{
    return &writer->mapping->kernel->accesses[writer->instructions[position].access];
}

/* "0", "1", or the argument that holds it. */
static const char *stride_of(const FormulaWriter *writer, const Access *access, int axis)
{
    const FormulaMapping *mapping = writer->mapping;
    for (int i = 0; i < mapping->strides.count; i++)
        if (mapping->strides.items[i] == access->strides[axis])
            return arena_format(writer->text->arena, "(Index)s%d", i);
    return dim_is(plan_size(mapping->plan, access->strides[axis]), 0) ? "0" : "1";
}

/* Pointers are declared not to overlap, so an epilogue that overwrites its contraction's result stores
 * through the pointer that it loads that with. */
static int pointer_of(const FormulaWriter *writer, int position)
{
    for (int i = 0; i < position; i++)
        if (writer->instructions[i].opcode == OP_CONTRACTION &&
            access_of(writer, i)->buffer == access_of(writer, position)->buffer)
            return writer->instructions[i].access;
    return writer->instructions[position].access;
}

static bool is_finished_vector(const FormulaWriter *writer, int position)
{
    return writer->in_contraction && writer->instructions[position].opcode == OP_CONTRACTION;
}

/* The number of the element that the access has at the counters, or with `in_lane`, in lane j from there. */
static const char *index_of(const FormulaWriter *writer, int position, bool in_lane)
{
    const Access *access = access_of(writer, position);
    Text text = {.arena = writer->text->arena};
    text_add(&text, "0");
    for (int axis = 0; axis < access->rank; axis++) {
        const char *stride = stride_of(writer, access, axis);
        if (*stride != '0')
            text_format(&text, " + (k%d%s) * %s", axis,
                        in_lane && axis == writer->mapping->vector_axis ? " + j" : "", stride);
    }
    return text_string(&text);
}

/* That element. Without `in_lane` it is the start of a vector, which for a packed type is a whole byte. */
static const char *element_of(const FormulaWriter *writer, int position, bool in_lane)
{
    Arena *arena = writer->text->arena;
    const Access *access = access_of(writer, position);
    const char *index = index_of(writer, position, in_lane);
    int pointer = pointer_of(writer, position);
    if (dtype_is_packed(access->dtype))
        return arena_format(arena, in_lane ? "PACKED_AT(p%d, %s)" : "AT(const u8, p%d, (%s) >> 1)", pointer,
                            index);
    return arena_format(arena, "AT(%s%s, p%d, %s)", access->written ? "" : "const ", bits_type(access->dtype),
                        pointer, index);
}

/* How many elements the instruction loads or stores at a time. */
static int lanes_of(const FormulaWriter *writer, int position)
{
    const MappedInstruction *mapped = &writer->mapped[position];
    return mapped->lanes == LANES_SAME ? 1 : mapped->walks ? writer->lanes : writer->row_lanes;
}

/* The 32-bit words that hold them if they move as one vector; else 0. */
static int words_of(const FormulaWriter *writer, int position)
{
    int lanes = lanes_of(writer, position);
    bool is_vector = writer->mapped[position].lanes == LANES_DENSE && lanes > 1;
    return is_vector ? lanes * dtype_bits(writer->instructions[position].dtype) / 32 : 0;
}

static const char *registers_of(const FormulaWriter *writer, int position)
{
    return arena_format(writer->text->arena, writer->mapped[position].staged ? "x%d[c]" : "x%d", position);
}

void write_registers(const FormulaWriter *writer, int position)
{
    int words = words_of(writer, position);
    text_format(writer->text, "%s x%d", words ? "u32" : bits_type(writer->instructions[position].dtype),
                position);
    if (writer->mapped[position].staged)
        text_format(writer->text, "[%d]", writer->chunk_vectors);
    text_format(writer->text, "[%d]%s;\n", words ? words : lanes_of(writer, position),
                writer->instructions[position].opcode == OP_STORE ? " = {0}" : "");
}

void write_load(const FormulaWriter *writer, int position)
{
    int words = words_of(writer, position);
    if (words)
        text_format(writer->text, "load_words(%s, %d, &%s);\n", registers_of(writer, position), words,
                    element_of(writer, position, false));
    else
        text_format(writer->text, "UNROLL for (int j = 0; j < %d; j++) %s[j] = %s;\n",
                    lanes_of(writer, position), registers_of(writer, position),
                    element_of(writer, position, true));
}

void write_before_lanes(const FormulaWriter *writer, int position)
{
    bool loads = writer->instructions[position].opcode != OP_STORE;
    if (is_finished_vector(writer, position))
        return;
    if (writer->mapped[position].uses_memory && (loads || words_of(writer, position)))
        write_registers(writer, position);
    if (writer->mapped[position].uses_memory && loads)
        write_load(writer, position);
}

void write_after_lanes(const FormulaWriter *writer, int position)
{
    if (writer->instructions[position].opcode == OP_STORE && words_of(writer, position))
        text_format(writer->text, "store_words(x%d, %d, &%s);\n", position, words_of(writer, position),
                    element_of(writer, position, false));
}

static const char *value_in_lane(const FormulaWriter *writer, int position)
{
    const char *lane = writer->mapped[position].walks ? "" : writer->row_lanes > 1 ? "[j]" : "[0]";
    return arena_format(writer->text->arena, "v%d%s", position, lane);
}

static const char *loaded_value(const FormulaWriter *writer, int position)
{
    Arena *arena = writer->text->arena;
    DType dtype = writer->instructions[position].dtype;
    if (writer->mapped[position].is_literal)
        return literal_of(arena, dtype, writer->mapped[position].literal);
    if (is_finished_vector(writer, position))
        return value_of_bits(arena, dtype, "LANE(finished, j)");
    const char *registers = registers_of(writer, position);
    if (dtype_is_packed(dtype) && words_of(writer, position))
        return value_of_bits(arena, dtype, arena_format(arena, "LANE_PACKED(%s, j)", registers));
    return value_of_bits(
        arena, dtype,
        words_of(writer, position)
            ? arena_format(arena, "LANE_%zu(%s, j)", dtype_size(dtype), registers)
            : arena_format(arena, "%s[%s]", registers, lanes_of(writer, position) > 1 ? "j" : "0"));
}

static const char *pointwise_value(const FormulaWriter *writer, const Instruction *instruction)
{
    int last = instruction->operands[instruction->operand_count - 1];
    PointwiseSource op = {instruction->primitive, writer->instructions[last].dtype, instruction->dtype,
                          .has_f64 = writer->has_f64};
    op.exponent = writer->mapped[last].is_literal ? &writer->mapped[last].literal : NULL;
    for (int i = 0; i < instruction->operand_count; i++)
        op.operands[i] = value_in_lane(writer, instruction->operands[i]);
    return pointwise_source(writer->text->arena, &op);
}

static const char *reduced_value(const FormulaWriter *writer, int position)
{
    Arena *arena = writer->text->arena;
    const Instruction *reduction = &writer->instructions[position];
    DType total = dtype_is_float(reduction->dtype)    ? reduction->dtype
                  : dtype_is_signed(reduction->dtype) ? I64
                                                      : U64;
    PointwiseSource op = {reduction->primitive == PRIM_MEAN ? PRIM_DIV : PRIM_CAST, total, reduction->dtype,
                          .operands = {arena_format(arena, "((%s)t%d[j])", value_type(total), position),
                                       arena_format(arena, "((%s)divisor)", value_type(total))}};
    return pointwise_source(arena, &op);
}

static bool is_loaded(const Instruction *instruction)
{
    return instruction->opcode == OP_LOAD || instruction->opcode == OP_CONTRACTION;
}

/* A narrow float that is computed is first w5, and v5 once it is rounded. */
static bool needs_rounding(const Instruction *instruction)
{
    return !is_loaded(instruction) && dtype_widened(instruction->dtype) != instruction->dtype;
}

static void write_store_lane(const FormulaWriter *writer, int position)
{
    Arena *arena = writer->text->arena;
    const Instruction *store = &writer->instructions[position];
    int stored = store->operands[0];
    bool unrounded = writer->mapped[stored].walks && needs_rounding(&writer->instructions[stored]);
    const char *bits = bits_of_value(
        arena, store->dtype, unrounded ? arena_format(arena, "w%d", stored) : value_in_lane(writer, stored));
    if (words_of(writer, position))
        text_format(writer->text, "SET_LANE_%zu(x%d, j, %s);\n", dtype_size(store->dtype), position, bits);
    else
        text_format(writer->text, "%s = %s;\n", element_of(writer, position, true), bits);
}

void write_lane(const FormulaWriter *writer, int position)
{
    Arena *arena = writer->text->arena;
    const Instruction *instruction = &writer->instructions[position];
    if (instruction->opcode == OP_STORE) {
        write_store_lane(writer, position);
        return;
    }
    DType dtype = instruction->dtype;
    const char *value = is_loaded(instruction)                ? loaded_value(writer, position)
                        : instruction->opcode == OP_POINTWISE ? pointwise_value(writer, instruction)
                                                              : reduced_value(writer, position);
    if (needs_rounding(instruction)) {
        text_format(writer->text, "const float w%d = %s;\n", position, value);
        value =
            value_of_bits(arena, dtype, bits_of_value(arena, dtype, arena_format(arena, "w%d", position)));
    }
    if (writer->mapped[position].walks)
        text_format(writer->text, "const %s ", value_type(dtype));
    text_format(writer->text, "%s = %s;\n", value_in_lane(writer, position), value);
}

void write_accumulation(const FormulaWriter *writer, int position)
{
    const Instruction *reduction = &writer->instructions[position];
    Primitive combine = combination_of(reduction->primitive);
    const char *lane = writer->row_lanes > 1 ? "j" : "0";
    text_format(writer->text, "a%d[%s] = %s(a%d[%s], (%s)%s);\n", position, lane, combiner_of(combine),
                position, lane, total_type(reduction->dtype, combine),
                value_in_lane(writer, reduction->operands[0]));
}
