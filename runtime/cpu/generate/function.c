#include "runtime/cpu/generate/function.h"

#include "runtime/kernel/blocks.h"

#include <string.h>

/* The arguments of a GeneratedFunction as the System V ABI passes them, and then its variables. */
#define CURSORS RDI
#define ROWS_LEFT RSI
#define ROW_BYTES RDX
#define TAIL RCX
#define COLUMN R9 /* in bytes */
#define ADDRESS RAX
#define SPARE R10

typedef struct Function {
    Emitter *emitter;
    Assembler *assembler;
    const MicroOp *micro_ops; /* of the run */
    int count;
    /* Within the run the accumulator stays in registers, so stores to spill 0 are left out. But a later
     * superinstruction may read the last of them. This is its position, or -1. */
    int kept_carry;
    int cursor_count;
    int *operands;
    /* By cursor. A local one is a spill that only this run uses, which needs room for just one bank. */
    bool is_local[MOST_CURSORS];
    bool is_in_accumulator[MOST_CURSORS]; /* so a load of it can be left out */
    int partials[MOST_CURSORS]; /* the register that holds a reduction's partial results along a row, or -1 */
} Function;

static bool same_operand(const MicroOp *a, const MicroOp *b)
{
    return a->storage == b->storage && a->index == b->index;
}

/* Spill 0 carries the accumulator from one superinstruction to the next (selection.h). */
static bool stores_carry(const MicroOp *micro_op)
{
    return micro_op->opcode == UOP_STORE && micro_op->storage == STORAGE_SPILL && micro_op->index == 0;
}

/* `cursor_count` if it has none yet. */
static int cursor_of(const Function *function, const MicroOp *micro_op)
{
    int cursor = 0;
    while (cursor < function->cursor_count &&
           !same_operand(&function->micro_ops[function->operands[cursor]], micro_op))
        cursor++;
    return cursor;
}

static bool is_used_outside(MicroOpRun run, const MicroOp *micro_op)
{
    for (int i = 0; i < run.microprogram->micro_ops.count; i++)
        if ((i < run.begin || i >= run.end) && same_operand(&run.microprogram->micro_ops.items[i], micro_op))
            return true;
    return false;
}

static bool give_cursors(Function *function, MicroOpRun run)
{
    for (int i = 0, reductions = 0; i < function->count; i++) {
        const MicroOp *micro_op = &function->micro_ops[i];
        if (stores_carry(micro_op) && run.end < run.microprogram->micro_ops.count)
            function->kept_carry = i;
        if (micro_op->storage == STORAGE_NONE || cursor_of(function, micro_op) < function->cursor_count)
            continue;
        if (function->cursor_count == MOST_CURSORS)
            return false;
        function->is_local[function->cursor_count] =
            micro_op->storage == STORAGE_SPILL && !is_used_outside(run, micro_op);
        function->partials[function->cursor_count] =
            uop_reduces(micro_op->opcode) ? register_for_partials(function->emitter, reductions++) : -1;
        function->operands[function->cursor_count++] = i;
    }
    return true;
}

#define PREFETCH_FIELD(i, name) in_memory(CURSORS, (size_t)(i) * sizeof(Cursor) + offsetof(Cursor, name))
#define FIELD(cursor, name) PREFETCH_FIELD(MOST_PREFETCHES + (cursor), name)

static Jump if_zero(Assembler *assembler, Place place)
{
    x86_number(assembler, N_COMPARE, place, 0);
    return x86_jump(assembler, IF_EQUAL);
}

static Place vector_at_address(const Function *function, int vector)
{
    return in_memory(ADDRESS, (size_t)vector * (size_t)vector_bytes(function->emitter));
}

static void point_at_row(const Function *function, int cursor)
{
    x86_scalar(function->assembler, S_LOAD, ADDRESS, FIELD(cursor, data));
}

static void point_at_column(const Function *function, int cursor)
{
    if (!function->is_local[cursor])
        x86_scalar(function->assembler, S_ADD, ADDRESS, in_register(COLUMN));
}

/* Loads or stores a bank at ADDRESS. Where `is_exact`, it touches nothing past the end of a row. */
static void move_bank(const Function *function, VectorOpcode opcode, Bank bank, bool is_exact)
{
    const Emitter *emitter = function->emitter;
    for (int i = 0; i < emitter->width; i++) {
        VectorInstruction move = {opcode, in_bank(emitter, bank, i),
                                  .second = vector_at_address(function, i)};
        if (emitter->is_tail && is_exact && function->assembler->is_avx512) {
            move.mask = TAIL_MASK;
            move.zeroes = opcode == V_LOAD;
        } else if (emitter->is_tail && is_exact) {
            move.opcode = opcode == V_LOAD ? V_MASKED_LOAD : V_MASKED_STORE;
            move.first = TAIL_MASK;
        }
        x86_vector(function->assembler, move);
    }
}

static bool may_be_per_row(const MicroOp *micro_op)
{
    return micro_op->storage == STORAGE_ACCESS || micro_op->storage == STORAGE_INVARIANT;
}

/* Loads, broadcasts or stores one register at ADDRESS. */
static void move_vector(const Function *function, VectorOpcode opcode, int vector)
{
    x86_vector(function->assembler, (VectorInstruction){opcode, vector, .second = in_memory(ADDRESS, 0)});
}

/* Only aligned vectors can be streamed. */
static void emit_store(const Function *function, const MicroOp *micro_op, int cursor)
{
    Assembler *assembler = function->assembler;
    point_at_row(function, cursor);
    point_at_column(function, cursor);
    if (micro_op->storage != STORAGE_ACCESS || function->emitter->is_tail) {
        move_bank(function, V_STORE, ACCUMULATOR, !function->is_local[cursor]);
        return;
    }
    Jump cached = if_zero(assembler, FIELD(cursor, streams));
    x86_number(assembler, N_TEST, in_register(ADDRESS), vector_bytes(function->emitter) - 1);
    Jump unaligned = x86_jump(assembler, IF_UNEQUAL);
    move_bank(function, V_STREAM, ACCUMULATOR, false);
    Jump done = x86_jump(assembler, ALWAYS);
    x86_land(assembler, cached);
    x86_land(assembler, unaligned);
    move_bank(function, V_STORE, ACCUMULATOR, false);
    x86_land(assembler, done);
}

/* Loads the registers of partial results as a row begins, or stores them as it ends. */
static void move_partials(const Function *function, VectorOpcode opcode)
{
    for (int cursor = 0; cursor < function->cursor_count; cursor++) {
        if (function->partials[cursor] < 0)
            continue;
        Jump by_columns = if_zero(function->assembler, FIELD(cursor, per_row));
        point_at_row(function, cursor);
        move_vector(function, opcode, function->partials[cursor]);
        x86_land(function->assembler, by_columns);
    }
}

static void reduce_along_row(const Function *function, MicroOpcode opcode, int cursor)
{
    Emitter *emitter = function->emitter;
    int reduced = emit_reduction_tree(emitter, opcode), partials = function->partials[cursor];
    if (partials >= 0) {
        emit_combine(emitter, opcode, partials, partials, reduced);
        return;
    }
    int total = in_bank(emitter, TEMPORARY, 0);
    partials = in_bank(emitter, OPERAND, 0);
    point_at_row(function, cursor);
    move_vector(function, V_LOAD, partials);
    emit_combine(emitter, opcode, total, reduced, partials);
    move_vector(function, V_STORE, total);
}

/* Partial results are padded to whole vectors. */
static void emit_reduction(const Function *function, MicroOpcode opcode, int cursor)
{
    Emitter *emitter = function->emitter;
    Assembler *assembler = function->assembler;
    Jump by_columns = if_zero(assembler, FIELD(cursor, per_row));
    reduce_along_row(function, opcode, cursor);
    Jump done = x86_jump(assembler, ALWAYS);
    x86_land(assembler, by_columns);
    point_at_row(function, cursor);
    point_at_column(function, cursor);
    move_bank(function, V_LOAD, OPERAND, false);
    for (int i = 0; i < emitter->width; i++)
        emit_combine(emitter, opcode, in_bank(emitter, OPERAND, i), in_bank(emitter, OPERAND, i),
                     in_bank(emitter, ACCUMULATOR, i));
    move_bank(function, V_STORE, OPERAND, false);
    x86_land(assembler, done);
}

/* A ratio multiplies by the reciprocal at every width, so that all columns round alike. An exact division
 * through the reciprocal repays only for several vectors. */
static bool may_divide_quickly(const Emitter *emitter, MicroOpcode opcode)
{
    return opcode == UOP_RATIO || (opcode == UOP_DIV && emitter->avoids_division && emitter->width > 1);
}

/* These two apply a load or a binary micro-op, with the row of its operand at ADDRESS. */
static void apply_dense(const Function *function, MicroOpcode opcode, int cursor)
{
    Emitter *emitter = function->emitter;
    VectorOpcode instruction = emitter->is_tail ? V_NONE : single_instruction_of(opcode);
    point_at_column(function, cursor);
    if (instruction != V_NONE) {
        for (int i = 0, a = in_bank(emitter, ACCUMULATOR, 0); i < emitter->width; i++, a++)
            x86_vector(function->assembler,
                       (VectorInstruction){instruction, a, a, .second = vector_at_address(function, i)});
        return;
    }
    move_bank(function, V_LOAD, opcode == UOP_LOAD ? ACCUMULATOR : OPERAND, !function->is_local[cursor]);
    if (opcode != UOP_LOAD)
        emit_binary(emitter, opcode, false);
}

static void apply_per_row(const Function *function, MicroOpcode opcode)
{
    Emitter *emitter = function->emitter;
    if (opcode == UOP_LOAD) {
        for (int i = 0; i < emitter->width; i++)
            move_vector(function, V_BROADCAST, in_bank(emitter, ACCUMULATOR, i));
        return;
    }
    Jump done = {0};
    if (may_divide_quickly(emitter, opcode)) {
        Jump refusals[2];
        int count = emit_quick_division(emitter, opcode, in_memory(ADDRESS, 0), refusals);
        done = x86_jump(function->assembler, ALWAYS);
        for (int i = 0; i < count; i++)
            x86_land(function->assembler, refusals[i]);
    }
    move_vector(function, V_BROADCAST, in_bank(emitter, OPERAND, 0));
    emit_binary(emitter, opcode, true);
    if (done.end)
        x86_land(function->assembler, done);
}

static void emit_with_operand(const Function *function, const MicroOp *micro_op, int cursor)
{
    Assembler *assembler = function->assembler;
    point_at_row(function, cursor);
    if (!may_be_per_row(micro_op)) {
        apply_dense(function, micro_op->opcode, cursor);
        return;
    }
    Jump dense = if_zero(assembler, FIELD(cursor, per_row));
    apply_per_row(function, micro_op->opcode);
    Jump done = x86_jump(assembler, ALWAYS);
    x86_land(assembler, dense);
    apply_dense(function, micro_op->opcode, cursor);
    x86_land(assembler, done);
}

static void forget_accumulator(Function *function)
{
    memset(function->is_in_accumulator, 0, sizeof function->is_in_accumulator);
}

static void emit_micro_op(Function *function, int position)
{
    const MicroOp *micro_op = &function->micro_ops[position];
    int cursor = cursor_of(function, micro_op);
    if (uop_reduces(micro_op->opcode)) {
        emit_reduction(function, micro_op->opcode, cursor);
    } else if (micro_op->opcode == UOP_STORE) {
        if (!stores_carry(micro_op) || position == function->kept_carry)
            emit_store(function, micro_op, cursor);
        function->is_in_accumulator[cursor] = true;
    } else if (micro_op->opcode == UOP_LOAD) {
        if (function->is_in_accumulator[cursor])
            return;
        emit_with_operand(function, micro_op, cursor);
        forget_accumulator(function);
        function->is_in_accumulator[cursor] = true;
    } else {
        if (uop_has_operand(micro_op->opcode))
            emit_with_operand(function, micro_op, cursor);
        else
            emit_unary(function->emitter, micro_op->opcode);
        forget_accumulator(function);
    }
}

static void emit_micro_ops(Function *function, int width, bool is_tail)
{
    function->emitter->width = width;
    function->emitter->is_tail = is_tail;
    forget_accumulator(function);
    for (int i = 0; i < function->count; i++)
        emit_micro_op(function, i);
}

/* Calls `emit` for each tile to prefetch, with its row at ADDRESS. */
static void each_prefetch(const Function *function, void (*emit)(Assembler *, int, int), int bytes)
{
    Jump done[MOST_PREFETCHES];
    for (int i = 0; i < MOST_PREFETCHES; i++) {
        x86_scalar(function->assembler, S_LOAD, ADDRESS, PREFETCH_FIELD(i, data));
        done[i] = if_zero(function->assembler, in_register(ADDRESS));
        emit(function->assembler, i, bytes);
    }
    for (int i = 0; i < MOST_PREFETCHES; i++)
        x86_land(function->assembler, done[i]);
}

static void prefetch_columns(Assembler *assembler, int tile, int bytes)
{
    (void)tile;
    x86_scalar(assembler, S_ADD, ADDRESS, in_register(COLUMN));
    for (size_t at = 0; at < (size_t)bytes; at += sizeof(float[LINE_FLOATS]))
        x86_prefetch(assembler, in_memory(ADDRESS, at));
}

static void prefetch_next_row(Assembler *assembler, int tile, int bytes)
{
    (void)bytes;
    x86_scalar(assembler, S_LOAD, SPARE, PREFETCH_FIELD(tile, row_stride));
    x86_scalar(assembler, S_ADD_TO_PLACE, SPARE, PREFETCH_FIELD(tile, data));
}

static void emit_whole_vectors(Function *function, int width)
{
    Assembler *assembler = function->assembler;
    int bytes = width * vector_bytes(function->emitter), top = assembler->bytes.count;
    x86_scalar(assembler, S_ADDRESS, SPARE, in_memory(COLUMN, (size_t)bytes));
    x86_scalar(assembler, S_COMPARE, SPARE, in_register(ROW_BYTES));
    Jump done = x86_jump(assembler, IF_ABOVE);
    each_prefetch(function, prefetch_columns, bytes);
    emit_micro_ops(function, width, false);
    x86_number(assembler, N_ADD, in_register(COLUMN), bytes);
    x86_aim(assembler, x86_jump(assembler, ALWAYS), top);
    x86_land(assembler, done);
}

static void emit_tail(Function *function)
{
    Assembler *assembler = function->assembler;
    x86_scalar(assembler, S_COMPARE, COLUMN, in_register(ROW_BYTES));
    Jump done = x86_jump(assembler, IF_NOT_BELOW);
    x86_vector(assembler, (VectorInstruction){V_LOAD, TAIL_MASK, .second = in_memory(TAIL, 0)});
    if (assembler->is_avx512) /* from the vector of that number to the mask register */
        x86_vector(assembler,
                   (VectorInstruction){V_TEST_ANY, TAIL_MASK, TAIL_MASK, .second = in_register(TAIL_MASK)});
    emit_micro_ops(function, 1, true);
    x86_land(assembler, done);
}

static void emit_next_row(const Function *function, int top)
{
    Assembler *assembler = function->assembler;
    x86_number(assembler, N_SUB, in_register(ROWS_LEFT), 1);
    Jump done = x86_jump(assembler, IF_EQUAL);
    each_prefetch(function, prefetch_next_row, 0);
    for (int cursor = 0; cursor < function->cursor_count; cursor++) {
        if (function->is_local[cursor])
            continue;
        x86_scalar(assembler, S_LOAD, SPARE, FIELD(cursor, row_stride));
        x86_scalar(assembler, S_ADD_TO_PLACE, SPARE, FIELD(cursor, data));
    }
    x86_aim(assembler, x86_jump(assembler, ALWAYS), top);
    x86_land(assembler, done);
}

int emit_function(Emitter *emitter, MicroOpRun run, int operands[MOST_CURSORS])
{
    Function function = {emitter, &emitter->assembler, run.microprogram->micro_ops.items + run.begin,
                         run.end - run.begin, .kept_carry = -1};
    function.operands = operands;
    if (!give_cursors(&function, run))
        return 0;
    x86_enter(function.assembler);
    int top = function.assembler->bytes.count;
    x86_scalar(function.assembler, S_XOR, COLUMN, in_register(COLUMN));
    move_partials(&function, V_LOAD);
    if (run.microprogram->is_pass) { /* invariants are few */
        emit_whole_vectors(&function, bank_size(emitter));
        emit_whole_vectors(&function, bank_size(emitter) / 2);
    }
    emit_whole_vectors(&function, 1);
    emit_tail(&function);
    move_partials(&function, V_STORE);
    emit_next_row(&function, top);
    x86_return(function.assembler);
    return function.cursor_count;
}
