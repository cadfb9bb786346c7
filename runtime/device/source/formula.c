#include "runtime/device/source/formula.h"

#include "runtime/device/source/lanes.h"
#include "runtime/device/source/scalar.h"

static bool is_reduction(const FormulaWriter *writer, int position)
{
    return writer->instructions[position].opcode == OP_REDUCTION;
}

static bool reduces_in(const FormulaWriter *writer, int position, int pass)
{
    return is_reduction(writer, position) && writer->mapped[position].pass == pass;
}

static const char *accumulator_type(const Instruction *reduction)
{
    return total_type(reduction->dtype, combination_of(reduction->primitive));
}

static const char *identity_for(const FormulaWriter *writer, const Instruction *reduction)
{
    return identity_of(writer->text->arena, combination_of(reduction->primitive), reduction->dtype);
}

static void write_divisors(const FormulaWriter *writer, const AxisList *axes)
{
    for (int i = 1; i < axes->count; i++)
        text_format(writer->text, ", DIVISOR(n%d)", axes->items[i]);
}

static void write_each_address(const FormulaWriter *writer, const char *before, const char *after)
{
    for (int i = 0; i < writer->count; i++)
        if (writer->mapped[i].uses_memory)
            text_format(writer->text, "%s(p%d)%s", before, writer->instructions[i].access, after);
}

static void write_size_parameters(const FormulaWriter *writer)
{
    write_divisors(writer, &writer->mapping->kept);
    write_divisors(writer, &writer->mapping->walked);
    for (int i = 0; i < writer->mapping->strides.count; i++)
        text_format(writer->text, ", i64 s%d", i);
}

static void write_parameters(const FormulaWriter *writer, const char *name)
{
    Text *text = writer->text;
    text_format(text, "KERNEL(%d) %s(", writer->mapping->resident_groups, name);
    write_each_address(writer, "ADDRESS", ", ");
    text_add(
        text,
        "ADDRESS(mail), ADDRESS(laps),\n    i64 rows, i64 length, i64 origin, i64 divisor, i64 bits, i64 "
        "low_bits, i64 tiles, "
        "i64 teams, i64 members, i64 chunks, i64 first_pass");
    write_size_parameters(writer);
    text_add(text, ")\n{\n");
    write_each_address(writer, "LOCATE", ";\n");
}

/* A thread has a `slot`, which is its row in the tile, and a `place` among the threads of that row.
 * Neighbouring threads take neighbouring memory, so the low bits of their number go to the slot if rows
 * interleave, and otherwise to the place. */
static void write_thread_position(const FormulaWriter *writer)
{
    Text *text = writer->text;
    text_format(text, "typedef %s Index;\n", writer->index_type);
    if (!writer->mapping->kernel->formula.reduced_axes) {
        text_add(text, "const int row_bits = THREAD_BITS, place = THREAD;\nconst u32 member = GROUP;\n"
                       "const Index end = (Index)(origin + length);\n{\n");
        return;
    }
    text_add(text, "LOCATE(mail);\nLOCATE(laps);\nconst int row_bits = (int)bits, slots = THREADS >> "
                   "row_bits;\n");
    text_add(text, "const int low = (int)low_bits, slot = low ? THREAD & (slots - 1) : THREAD >> row_bits;\n"
                   "const int place = THREAD >> low & ((1 << row_bits) - 1);\n");
    size_t widest = 0;
    for (int i = 0; i < writer->count; i++)
        if (is_reduction(writer, i))
            widest = MAX(widest, dtype_widened(writer->instructions[i].dtype) == F32 ? 4 : 8);
    text_format(text, "SHARED u64 shared[THREADS * %d / 8 + 1];\n", (int)widest * writer->row_lanes);
    text_add(
        text,
        "const u32 team = members > 1 ? GROUP / (u32)members : GROUP, member = GROUP - team * (u32)members;\n"
        "FOR_TILES {\n"
        "const bool live = tile * slots + slot < (Index)rows;\n"
        "const Index row = (Index)origin + (live ? tile * slots + slot : 0), end = live ? (Index)length : "
        "0;\n");
    write_counters(writer, &writer->mapping->kept, "row");
}

/* The values that are the same all along a row, and first known in this pass. */
static void write_row_values(const FormulaWriter *writer, int pass)
{
    Text *text = writer->text;
    for (int i = 0; i < writer->count; i++) {
        const MappedInstruction *mapped = &writer->mapped[i];
        if (mapped->walks || mapped->pass + is_reduction(writer, i) != pass)
            continue;
        Opcode opcode = writer->instructions[i].opcode;
        if (opcode == OP_STORE)
            text_format(text, "if (live && place == 0 && member == 0 && REACHES_PASS(%d)) {\n", pass);
        else
            text_format(text, "%s v%d[%d];\n{\n", value_type(writer->instructions[i].dtype), i,
                        writer->row_lanes);
        write_before_lanes(writer, i);
        text_format(text, "UNROLL for (int j = 0; j < %d; j++) {\n", writer->row_lanes);
        write_lane(writer, i);
        text_add(text, "}\n");
        write_after_lanes(writer, i);
        text_add(text, "}\n");
    }
}

/* The instructions that a pass evaluates at each point of the row. */
static bool *find_walking_instructions(const FormulaWriter *writer, int pass, bool *any)
{
    bool *needed = NEW_ARRAY(writer->text->arena, bool, writer->count);
    for (int i = writer->count - 1; i >= 0; i--) {
        const Instruction *instruction = &writer->instructions[i];
        bool stores = instruction->opcode == OP_STORE && writer->mapped[i].walks;
        needed[i] |= (stores || is_reduction(writer, i)) && writer->mapped[i].pass == pass;
        *any |= needed[i];
        for (int k = 0; needed[i] && k < instruction->operand_count; k++)
            needed[instruction->operands[k]] |= writer->mapped[instruction->operands[k]].walks;
    }
    return needed;
}

static void begin_chunk_vectors(const FormulaWriter *writer)
{
    text_format(
        writer->text,
        "UNROLL for (int c = 0; c < %d; c++) {\nconst Index at = first + (c << row_bits);\nif (at < end) {\n",
        writer->chunk_vectors);
    write_counters(writer, &writer->mapping->walked, "at");
}

/* A pass starts with the chunk that the last one ended with, so what both need of it is still in registers.
 */
static void write_staged_loads(const FormulaWriter *writer, int pass, const bool *needed, const bool *held)
{
    for (int i = 0; i < writer->count; i++) {
        if (!needed[i] || !writer->mapped[i].staged)
            continue;
        if (held && held[i])
            text_format(writer->text, "if (turn > 0 || STARTS_AT(%d))\n", pass);
        begin_chunk_vectors(writer);
        write_load(writer, i);
        text_add(writer->text, "}\n}\n");
    }
}

static void write_accumulators(const FormulaWriter *writer, int pass, char letter)
{
    for (int i = 0; i < writer->count; i++)
        if (reduces_in(writer, i, pass))
            text_format(writer->text, "%s %c%d[%d];\nUNROLL for (int j = 0; j < %d; j++) %c%d[j] = %s;\n",
                        accumulator_type(&writer->instructions[i]), letter, i, writer->row_lanes,
                        writer->row_lanes, letter, i, identity_for(writer, &writer->instructions[i]));
}

static void write_vector(const FormulaWriter *writer, const bool *needed)
{
    for (int i = 0; i < writer->count; i++)
        if (needed[i] && !writer->mapped[i].staged)
            write_before_lanes(writer, i);
    text_format(writer->text, "UNROLL for (int j = 0; j < %d; j++) {\n", writer->lanes);
    for (int i = 0; i < writer->count; i++)
        if (needed[i])
            (is_reduction(writer, i) ? write_accumulation : write_lane)(writer, i);
    text_add(writer->text, "}\n");
    for (int i = 0; i < writer->count; i++)
        if (needed[i])
            write_after_lanes(writer, i);
}

/* Reductions go through a part a3 for each chunk to the total t3, which rounds less than one long sum. Odd
 * passes go backwards, and so meet what is still in registers and in the cache first. */
static void write_walk(const FormulaWriter *writer, int pass, const bool *needed, const bool *held)
{
    Text *text = writer->text;
    if (writer->mapping->kernel->formula.reduced_axes)
        text_format(text,
                    "for (Index turn = 0; RUNS_PASS(%d) && turn < (Index)chunks + OWN_ZERO; turn++) {\n"
                    "const Index chunk = (%s) * (Index)members + member;\n",
                    pass, pass % 2 ? "(Index)chunks - 1 - turn" : "turn");
    else
        text_add(text, "{\nconst Index chunk = member;\n");
    text_format(text, "const Index first = (chunk * %d << row_bits) + place%s;\n", writer->chunk_vectors,
                writer->mapping->kernel->formula.reduced_axes ? "" : " + (Index)origin");
    write_staged_loads(writer, pass, needed, held);
    write_accumulators(writer, pass, 'a');
    begin_chunk_vectors(writer);
    write_vector(writer, needed);
    text_add(text, "}\n}\n");
    for (int i = 0; i < writer->count; i++)
        if (reduces_in(writer, i, pass))
            text_format(text, "UNROLL for (int j = 0; j < %d; j++) t%d[j] = %s(t%d[j], a%d[j]);\n",
                        writer->row_lanes, i, combiner_of(combination_of(writer->instructions[i].primitive)),
                        i, i);
    text_add(text, "}\n");
}

static void write_group_totals(const FormulaWriter *writer, int pass, const char *bits)
{
    for (int i = 0; i < writer->count; i++)
        if (reduces_in(writer, i, pass))
            text_format(writer->text, "reduce%d_group(t%d, %d, low, low + %s, shared);\n", i, i,
                        writer->row_lanes, bits);
}

/* Each reduction has a part of the mail, which is [teams, 2, members, slots, lanes]. Laps take turns with the
 * two boxes of a team, since one member may send the next lap's totals while another still reads this lap's.
 */
static void write_team_transfers(const FormulaWriter *writer, int pass, const char *verb, const char *places)
{
    for (int i = 0, number = 0; i < writer->count; number += is_reduction(writer, i++))
        if (reduces_in(writer, i, pass))
            text_format(writer->text,
                        "reduce%d_%s(t%d, %d, mail + %d * teams * members * slots, %s, stamp);\n", i, verb, i,
                        writer->row_lanes, number * writer->row_lanes * MAIL_BYTES, places);
}

/* The threads of a row combine their totals, and then the members of a team theirs. */
static void write_totals(const FormulaWriter *writer, int pass)
{
    Text *text = writer->text;
    write_group_totals(writer, pass, "row_bits");
    text_format(text,
                "if (members > 1) {\nconst i64 box = (2 * team + (stamp & 1)) * members;\nif (place == 0 && "
                "RUNS_PASS(%d)) {\n",
                pass);
    write_team_transfers(writer, pass, "publish", "(box + member) * slots + slot");
    text_add(text, "}\n");
    write_team_transfers(writer, pass, "collect", "(box + place) * slots + slot, (box + members) * slots");
    text_add(text, "}\n");
    write_group_totals(writer, pass, "(members > 1 ? row_bits : 0)");
}

static void select_variant(FormulaWriter *writer, Variant variant)
{
    const FormulaMapping *mapping = writer->mapping;
    writer->lanes = mapping->lanes[variant];
    writer->row_lanes = mapping->lanes_are_rows ? writer->lanes : 1;
    writer->chunk_vectors = mapping->chunk_vectors[variant];
    writer->index_type = variant == VARIANT_VECTOR ? "i32" : "i64";
}

static void write_variant(FormulaWriter *writer, Variant variant)
{
    const FormulaMapping *mapping = writer->mapping;
    select_variant(writer, variant);
    write_parameters(writer, variant == VARIANT_VECTOR ? "vector" : "scalar");
    write_thread_position(writer);
    for (int i = 0; i < writer->count; i++)
        if (writer->mapped[i].staged)
            write_registers(writer, i);
    const bool *held = NULL;
    for (int pass = 0; pass <= mapping->reducing_passes; pass++) {
        bool walks = false;
        const bool *needed = find_walking_instructions(writer, pass, &walks);
        write_row_values(writer, pass);
        write_accumulators(writer, pass, 't');
        if (walks)
            write_walk(writer, pass, needed, held);
        if (pass < mapping->reducing_passes)
            write_totals(writer, pass);
        held = needed;
    }
    text_add(writer->text, mapping->kernel->formula.reduced_axes ? "}\nEND_TILES;\n}\n" : "}\n}\n");
}

static FormulaWriter writer_for(Text *text, const FormulaMapping *mapping, bool has_f64)
{
    const Formula *formula = &mapping->kernel->formula;
    return (FormulaWriter){text,           mapping,           formula->instructions, mapping->instructions,
                           formula->count, .has_f64 = has_f64};
}

const char *formula_source(Arena *arena, const FormulaMapping *mapping, bool has_f64)
{
    Text text = {.arena = arena};
    const Formula *formula = &mapping->kernel->formula;
    FormulaWriter writer = writer_for(&text, mapping, has_f64);
    for (int i = 0; i < formula->count; i++) {
        const Instruction *instruction = &formula->instructions[i];
        if (is_reduction(&writer, i))
            text_format(&text, "DEFINE_REDUCTION(reduce%d, %s, %s, %s)\n", i, accumulator_type(instruction),
                        combiner_of(combination_of(instruction->primitive)),
                        identity_for(&writer, instruction));
    }
    for (Variant variant = 0; variant < VARIANT_COUNT; variant++)
        write_variant(&writer, variant);
    return text_string(&text);
}

/* It has one vector, so nothing is staged. */
static void write_epilogue_body(FormulaWriter *writer)
{
    MappedInstruction *mapped =
        COPY_ARRAY(writer->text->arena, MappedInstruction, writer->mapped, writer->count);
    for (int i = 0; i < writer->count; i++)
        mapped[i].staged = false;
    writer->mapped = mapped;
    writer->in_contraction = true;
    select_variant(writer, VARIANT_VECTOR);
    text_add(writer->text, "{\nconst i32 at = (i32)finished_at / LANES;\ntypedef i32 Index;\n");
    write_counters(writer, &writer->mapping->walked, "at");
    write_row_values(writer, 0);
    bool walks = false;
    write_vector(writer, find_walking_instructions(writer, 0, &walks));
    text_add(writer->text, "}");
}

const char *epilogue_source(Arena *arena, const FormulaMapping *mapping, bool has_f64)
{
    Text body = {.arena = arena}, text = {.arena = arena};
    FormulaWriter writer = writer_for(&body, mapping, has_f64);
    write_epilogue_body(&writer);
    writer.text = &text;
    text_format(&text, "#define KEEPS_RESULT %d\n#define EPILOGUE_ADDRESSES ",
                mapping->kernel->contraction->result_is_kept);
    write_each_address(&writer, "ADDRESS", ", ");
    text_add(&text, "\n#define LOCATE_EPILOGUE ");
    write_each_address(&writer, "LOCATE", "; ");
    text_add(&text, "\n#define EPILOGUE_NUMBERS ");
    write_size_parameters(&writer);
    text_add(&text, "\n#define EPILOGUE ");
    for (const char *at = text_string(&body); *at; at++) {
        text_add(&text, *at == '\n' ? " \\" : "");
        text_add_bytes(&text, at, 1);
    }
    text_add(&text, "\n");
    return text_string(&text);
}
