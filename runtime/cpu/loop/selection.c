#include "runtime/cpu/loop/selection.h"

#define OPCODES_OF(a, b, c, d, e) {UOP_##a, UOP_##b, UOP_##c, UOP_##d, UOP_##e},
static const MicroOpcode patterns[][LONGEST_SUPERINSTRUCTION] = {SUPERINSTRUCTIONS(OPCODES_OF)};

/* The number of micro-ops from the front that a pattern covers, or 0. A pattern's last store need not be in
 * the code, since a spill can take its place. A pattern that ends with a reduction loses the value that it
 * reduces, so it fits only if that value is in memory or is not needed any more. */
static int covered_count(const MicroOpcode *pattern, const MicroOp *micro_ops, int count)
{
    int length = 0, matched = 0;
    while (length < LONGEST_SUPERINSTRUCTION && pattern[length] != UOP_NONE)
        length++;
    while (matched < MIN(length, count) && micro_ops[matched].opcode == pattern[matched])
        matched++;
    if (pattern[length - 1] == UOP_STORE)
        return matched >= length - 1 ? matched : 0;
    if (matched < length)
        return 0;
    return length == 1 || pattern[length - 2] == UOP_STORE || length == count ||
                   micro_ops[length].opcode == UOP_LOAD
               ? length
               : 0;
}

static Superinstruction choose_superinstruction(const MicroOp *micro_ops, int count, int *length)
{
    bool is_typed = uop_is_typed(micro_ops->opcode) || micro_ops->wide;
    for (int i = 0; !is_typed && i < COUNT(patterns); i++) {
        *length = covered_count(patterns[i], micro_ops, count);
        if (*length)
            return (Superinstruction)i;
    }
    bool ends = micro_ops->opcode == UOP_STORE || uop_reduces(micro_ops->opcode);
    *length = !ends && count > 1 && micro_ops[1].opcode == UOP_STORE ? 2 : 1;
    return is_typed ? SUPER_TYPED : SUPER_GENERIC;
}

static void find_first_and_last_uses(Microprogram *microprogram)
{
    MicroOp *micro_ops = microprogram->micro_ops.items;
    for (int i = 0; i < microprogram->micro_ops.count; i++) {
        if (micro_ops[i].storage != STORAGE_ACCESS)
            continue;
        micro_ops[i].first_use = i;
        micro_ops[i].last_use = i + 1 == microprogram->micro_ops.count || micro_ops[i + 1].opcode == UOP_LOAD;
        for (int earlier = 0; earlier < i; earlier++)
            if (micro_ops[earlier].storage == STORAGE_ACCESS &&
                micro_ops[earlier].index == micro_ops[i].index) {
                micro_ops[i].first_use = micro_ops[earlier].first_use;
                micro_ops[earlier].last_use = false;
            }
    }
}

static MicroOp load_of(MicroOp store)
{
    return (MicroOp){UOP_LOAD, .wide = store.wide, .storage = store.storage, .index = store.index};
}

void select_superinstructions(Arena *arena, Microprogram *microprogram, const MicroOp *code, int count)
{
    MicroOp source = {.opcode = UOP_LOAD}; /* from where the accumulator's value can be loaded */
    for (int at = 0, length; at < count; at += length) {
        if (code[at].opcode == UOP_LOAD) {
            source = code[at];
            length = 1;
            continue;
        }
        Superinstruction superinstruction = choose_superinstruction(code + at, count - at, &length);
        PUSH(arena, &microprogram->dispatches,
             (Dispatch){superinstruction, .first_micro_op = microprogram->micro_ops.count});
        PUSH(arena, &microprogram->micro_ops, source);
        for (int i = at; i < at + length; i++) {
            PUSH(arena, &microprogram->micro_ops, code[i]);
            if (code[i].opcode == UOP_STORE && (code[i].storage != STORAGE_ACCESS || length > 1))
                source = load_of(code[i]);
        }
        MicroOp last = code[at + length - 1];
        if (last.opcode != UOP_STORE && !uop_reduces(last.opcode)) {
            bool wide = uop_is_typed(last.opcode) && typed_result_is_wide(last.typing);
            MicroOp spill = {UOP_STORE, .wide = wide, .storage = STORAGE_SPILL, .index = wide};
            PUSH(arena, &microprogram->micro_ops, spill);
            source = load_of(spill);
        }
    }
    find_first_and_last_uses(microprogram);
}
