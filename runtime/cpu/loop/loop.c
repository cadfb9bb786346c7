/* Compiles a formula to microprograms. Each store and each reduction is a root, and runs in the earliest pass
 * that it can. Its operands are generated as an expression tree: one operand is computed into the
 * accumulator, and the other is read from memory, where it is spilled first if need be. A later pass computes
 * a cheap value again, and reads a costly one from where the earlier pass saved it.
 *
 * The planner keeps formulas small, which bounds the recursion here. */
#include "runtime/cpu/loop/loop.h"

#include "runtime/cpu/machine/tuning.h"

/* A cost counts additions. A division or an elementary function is slow. */
enum { MAX_RECOMPUTED_COST = 3, TYPED_COST = 2, SLOW_COST = 16 };

/* What the compiler knows of one node. Microprograms are numbered from 1 here, the empty ones too. */
typedef struct NodeUsage {
    bool spread;                         /* it is computed in a pass; otherwise it is an invariant */
    int passes_before;                   /* the passes that must be over before it can be computed */
    int cost;                            /* of computing it again from loads and invariants */
    bool summed;                         /* it depends on a sum */
    bool saved;                          /* later passes read it, and do not compute it again */
    int readers, reader;                 /* their number, and the last of them */
    int first_needed_by, last_needed_by; /* the numbers of microprograms */
    int uses;                            /* in the last of those */
    Storage storage;                     /* where it can be read by now, if anywhere */
    int index;
} NodeUsage;

typedef struct LoopCompiler {
    Arena *arena, *temporary;
    Loop *loop;
    const LoopNode *nodes;
    int count;
    NodeUsage *usages;
    /* The rest is about the current microprogram. */
    int number;
    bool is_pass;
    int spill_count;
    VEC(MicroOp) code;
    int accumulated; /* the node whose value is in the accumulator, or -1 */
} LoopCompiler;

static bool is_root(MicroOpcode opcode)
{
    return opcode == UOP_STORE || uop_reduces(opcode);
}

static int cost_of(MicroOpcode opcode, Typing typing)
{
    if (uop_is_typed(opcode))
        return typed_is_fast(typing) ? TYPED_COST : SLOW_COST;
    bool is_fast = opcode < UOP_DIV || opcode == UOP_RATIO || opcode == UOP_MAX || opcode == UOP_MIN ||
                   (opcode >= UOP_SQUARE && opcode <= UOP_ABS);
    return is_fast ? 1 : SLOW_COST;
}

/* Finds when a node can be computed, and at what cost. A reduction itself runs in a pass, but its readers see
 * an invariant, which is known once that pass is over. */
static void classify(LoopCompiler *compiler, int at)
{
    const LoopNode *node = &compiler->nodes[at];
    NodeUsage *usage = &compiler->usages[at];
    usage->spread = node->spread || !compiler->loop->reduced_axes;
    usage->cost = node->opcode == UOP_LOAD ? 0 : cost_of(node->opcode, node->typing);
    for (int side = 0; side < 2; side++) {
        int operand = side ? node->b : node->a;
        if (operand < 0)
            continue;
        NodeUsage *from = &compiler->usages[operand];
        from->readers++;
        from->reader = at;
        bool reduced = uop_reduces(compiler->nodes[operand].opcode);
        usage->passes_before = MAX(usage->passes_before, from->passes_before + reduced);
        usage->summed |= from->summed;
        if (from->spread && !reduced) {
            usage->spread = true;
            usage->cost = MIN(usage->cost + from->cost, SLOW_COST);
        }
    }
    usage->spread |= uop_reduces(node->opcode);
    usage->summed |= node->opcode == UOP_SUM;
    if (node->opcode == UOP_LOAD)
        *usage = (NodeUsage){.spread = usage->spread, .storage = STORAGE_ACCESS, .index = node->access};
    if (node->opcode == UOP_LOAD && loop_gathers(compiler->loop, node->access)) {
        usage->cost = MAX_RECOMPUTED_COST;
        compiler->loop->cost += 1;
    }
}

/* Counts one use of a node in the current pass, and the first time also those of its operands. A costly value
 * that an earlier pass has computed is saved there, and then its operands are not needed. */
static void count_use(LoopCompiler *compiler, int at)
{
    if (at < 0)
        return;
    const LoopNode *node = &compiler->nodes[at];
    NodeUsage *usage = &compiler->usages[at];
    if (!usage->spread || node->opcode == UOP_LOAD || uop_reduces(node->opcode))
        return;
    if (usage->last_needed_by == compiler->number) {
        usage->uses++;
        return;
    }
    if (usage->first_needed_by && usage->first_needed_by < compiler->number &&
        usage->cost > MAX_RECOMPUTED_COST) {
        usage->saved = true;
        return;
    }
    usage->first_needed_by = usage->first_needed_by ? usage->first_needed_by : compiler->number;
    usage->last_needed_by = compiler->number;
    usage->uses = 1;
    count_use(compiler, node->a);
    if (node->b != node->a || node->opcode != UOP_MUL)
        count_use(compiler, node->b);
}

static bool is_root_of_pass(const LoopCompiler *compiler, int at, int pass)
{
    return is_root(compiler->nodes[at].opcode) && compiler->usages[at].spread &&
           compiler->usages[at].passes_before == pass;
}

static void count_uses(LoopCompiler *compiler, int pass)
{
    for (int i = 0; i < compiler->count; i++)
        if (is_root_of_pass(compiler, i, pass))
            count_use(compiler, compiler->nodes[i].a);
}

static void append(LoopCompiler *compiler, MicroOp micro_op)
{
    PUSH(compiler->temporary, &compiler->code, micro_op);
}

static MicroOp with_operand(const LoopCompiler *compiler, MicroOpcode opcode, int operand)
{
    return (MicroOp){.opcode = opcode,
                     .wide = compiler->nodes[operand].wide,
                     .storage = compiler->usages[operand].storage,
                     .index = compiler->usages[operand].index};
}

static void append_with_operand(LoopCompiler *compiler, MicroOpcode opcode, int operand)
{
    append(compiler, with_operand(compiler, opcode, operand));
}

static void give_storage(LoopCompiler *compiler, int at, Storage storage)
{
    compiler->usages[at].storage = storage;
    compiler->usages[at].index =
        storage == STORAGE_SPILL ? compiler->spill_count++ : compiler->loop->storage_counts[storage]++;
}

static void store_in(LoopCompiler *compiler, int at, Storage storage)
{
    give_storage(compiler, at, storage);
    append_with_operand(compiler, UOP_STORE, at);
}

/* The opcode that gives the same with `a` and `b` swapped, or UOP_NONE. */
static MicroOpcode swapped(MicroOpcode opcode)
{
    switch (opcode) {
    case UOP_SUB: return UOP_SUB_FROM;
    case UOP_DIV: return UOP_DIV_INTO;
    case UOP_ADD:
    case UOP_MUL:
    case UOP_MAX:
    case UOP_MIN:
    case UOP_EQUAL:
    case UOP_MERGE: return opcode;
    default: return UOP_NONE;
    }
}

/* Whether an invariant is read only by another one of the same microprogram, and so needs no storage. */
static bool stays_in_accumulator(const LoopCompiler *compiler, int at)
{
    const NodeUsage *usage = &compiler->usages[at], *reader = &compiler->usages[usage->reader];
    return usage->readers == 1 && !reader->spread && reader->passes_before == usage->passes_before;
}

static void compute(LoopCompiler *compiler, int at);

/* A micro-op reads its second operand from memory. Swapping the operands may save a spill or a load. */
static void compute_binary(LoopCompiler *compiler, const LoopNode *node)
{
    MicroOpcode opcode = node->opcode;
    int a = node->a, b = node->b;
    const NodeUsage *usages = compiler->usages;
    if (opcode == UOP_DIV && compiler->is_pass && usages[b].summed && usages[b].storage == STORAGE_INVARIANT)
        opcode = UOP_RATIO;
    if (swapped(opcode) != UOP_NONE && usages[a].storage &&
        (!usages[b].storage || compiler->accumulated == b)) {
        compute(compiler, b);
        append_with_operand(compiler, swapped(opcode), a);
        return;
    }
    if (!usages[b].storage) {
        compute(compiler, b);
        if (swapped(opcode) != UOP_NONE && usages[a].storage) {
            append_with_operand(compiler, swapped(opcode), a);
            return;
        }
        if (!usages[b].storage)
            store_in(compiler, b, STORAGE_SPILL);
    }
    compute(compiler, a);
    MicroOp micro_op = with_operand(compiler, opcode, b);
    micro_op.typing = node->typing;
    append(compiler, micro_op);
}

/* Leaves the value in the accumulator, and stores it too if it is needed again. */
static void compute(LoopCompiler *compiler, int at)
{
    const LoopNode *node = &compiler->nodes[at];
    const NodeUsage *usage = &compiler->usages[at];
    if (compiler->accumulated == at && !usage->storage)
        return;
    if (usage->storage) {
        append_with_operand(compiler, UOP_LOAD, at);
    } else {
        bool square = node->opcode == UOP_MUL && node->a == node->b;
        if (node->b < 0 || square) {
            compute(compiler, node->a);
            append(compiler, (MicroOp){square ? UOP_SQUARE : node->opcode, .typing = node->typing});
        } else {
            compute_binary(compiler, node);
        }
        if (usage->spread ? usage->saved || usage->uses > 1 : !stays_in_accumulator(compiler, at))
            store_in(compiler, at,
                     !usage->spread ? STORAGE_INVARIANT
                     : usage->saved ? STORAGE_SAVED
                                    : STORAGE_SPILL);
    }
    compiler->accumulated = at;
}

static void emit(LoopCompiler *compiler, int at)
{
    const LoopNode *node = &compiler->nodes[at];
    if (!is_root(node->opcode)) {
        compute(compiler, at);
        return;
    }
    compute(compiler, node->a);
    if (node->opcode == UOP_STORE) {
        append(compiler,
               (MicroOp){UOP_STORE, .wide = node->wide, .storage = STORAGE_ACCESS, .index = node->access});
        compiler->loop->stores_invariants |= !compiler->is_pass;
    } else {
        give_storage(compiler, at, STORAGE_INVARIANT);
        MicroOp reduction = with_operand(compiler, node->opcode, at);
        reduction.typing = node->typing;
        reduction.mean = node->mean;
        append(compiler, reduction);
    }
}

static void begin_microprogram(LoopCompiler *compiler, bool is_pass)
{
    compiler->number++;
    compiler->is_pass = is_pass;
    compiler->code.count = 0;
    compiler->spill_count = compiler->loop->widest; /* the first ones carry the accumulator (selection.h) */
    compiler->accumulated = -1;
}

static void end_microprogram(LoopCompiler *compiler)
{
    Loop *loop = compiler->loop;
    Microprogram microprogram = {.is_pass = compiler->is_pass};
    for (int i = 0; compiler->is_pass && i < compiler->code.count; i++)
        microprogram.cost += cost_of(compiler->code.items[i].opcode, compiler->code.items[i].typing) / 8.0;
    loop->cost += microprogram.cost;
    select_superinstructions(compiler->arena, &microprogram, compiler->code.items, compiler->code.count);
    for (int i = 0; i < microprogram.dispatches.count; i++) {
        Superinstruction chosen = microprogram.dispatches.items[i].superinstruction;
        microprogram.dispatches.items[i].run =
            chosen == SUPER_TYPED ? loop->typed_loops->run : loop->vector_loops->superinstructions[chosen];
    }
    microprogram.first_operand = loop->micro_op_count;
    if (microprogram.micro_ops.count)
        PUSH(compiler->arena, &loop->microprograms, microprogram);
    loop->micro_op_count += microprogram.micro_ops.count;
    loop->storage_counts[STORAGE_SPILL] = MAX(loop->storage_counts[STORAGE_SPILL], compiler->spill_count);
    for (int i = 0; i < compiler->count; i++)
        if (compiler->usages[i].storage == STORAGE_SPILL)
            compiler->usages[i].storage = STORAGE_NONE;
}

/* Emits the invariants that the passes so far allow, and then the next pass. Either may be empty. */
static void emit_microprograms(LoopCompiler *compiler, int pass)
{
    begin_microprogram(compiler, false);
    for (int i = 0; i < compiler->count; i++)
        if (!compiler->usages[i].spread && compiler->usages[i].passes_before == pass &&
            !compiler->usages[i].storage && !stays_in_accumulator(compiler, i))
            emit(compiler, i);
    end_microprogram(compiler);
    begin_microprogram(compiler, true);
    count_uses(compiler, pass);
    for (int i = 0; i < compiler->count; i++)
        if (is_root_of_pass(compiler, i, pass))
            emit(compiler, i);
    end_microprogram(compiler);
}

/* Whether an access is neither f32 nor wide, or it is the epilogue of a matrix, which it may transpose. Both
 * go through a copy of the tile, and that is cheap only in the first-level cache. */
static bool copies_tiles(const LoopFormula *formula)
{
    for (int i = 0; i < formula->access_count; i++)
        if (formula->accesses[i].dtype != F32 && dtype_bits(formula->accesses[i].dtype) != 64)
            return true;
    return formula->column_axes != 0;
}

static int find_idle_result(const LoopCompiler *compiler)
{
    const Loop *loop = compiler->loop;
    const MicroOp *last = NULL;
    for (int i = 0; i < loop->microprograms.count; i++) {
        const Microprogram *pass = &loop->microprograms.items[i];
        last = pass->is_pass ? &pass->micro_ops.items[pass->micro_ops.count - 1] : last;
    }
    bool saves_f32 = false;
    for (int i = 0; i < compiler->count; i++)
        if (compiler->usages[i].storage == STORAGE_SAVED && compiler->usages[i].index == 0)
            saves_f32 = !compiler->nodes[i].wide;
    return saves_f32 && last && last->storage == STORAGE_ACCESS && loop->accesses[last->index].dtype == F32
               ? last->index
               : -1;
}

Loop *loop_compile(Arena *arena, const LoopFormula *formula, Isa isa)
{
    Scratch scratch;
    Arena *temporary = scratch_begin(arena->env, &scratch);
    Loop *loop = NEW(arena, Loop);
    Tuning tuning = tuning_choose(isa);
    loop->tile_floats =
        tuning.has_fast_second_cache && !copies_tiles(formula) ? LARGE_TILE_FLOATS : SMALL_TILE_FLOATS;
    loop->has_fast_streaming = tuning.has_fast_streaming;
    loop->avoids_division = isa == ISA_AVX512 && !tuning.has_fast_division;
    loop->vector_loops = ISA_SELECT(isa, vector_loops);
    loop->tile_copies = ISA_SELECT(isa, tile_copies);
    loop->typed_loops = ISA_SELECT(isa, typed_loops);
    loop->picks = ISA_SELECT(isa, picks);
    loop->lookups = formula->lookups;
    loop->only_gathers = formula->only_gathers;
    loop->widest = 1;
    loop->accesses = formula->accesses;
    loop->reduced_axes = formula->reduced_axes;
    loop->column_axes = formula->column_axes;
    loop->storage_counts[STORAGE_ACCESS] = formula->access_count;
    LoopCompiler compiler = {.arena = arena, .loop = loop, .nodes = formula->nodes, .count = formula->count};
    compiler.usages = NEW_ARRAY(temporary, NodeUsage, formula->count);
    compiler.temporary = temporary;
    int last_pass = 0;
    for (int i = 0; i < formula->count; i++) {
        classify(&compiler, i);
        loop->widest = formula->nodes[i].wide ? 2 : loop->widest;
        last_pass = MAX(last_pass, compiler.usages[i].passes_before);
    }
    /* A pass must know what later ones want saved, so a dry run counts all uses first. It numbers the
     * microprograms as the real run does. */
    for (int pass = 0; pass <= last_pass; pass++) {
        compiler.number += 2;
        count_uses(&compiler, pass);
    }
    compiler.number = 0;
    for (int i = 0; i < formula->count; i++)
        compiler.usages[i].last_needed_by = 0;
    for (int pass = 0; pass <= last_pass; pass++)
        emit_microprograms(&compiler, pass);
    loop->idle_result = find_idle_result(&compiler);
    scratch_end(&scratch);
    return loop;
}
