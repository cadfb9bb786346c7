/* Turns a formula into phases, and each phase into a chain for the accumulator machine.
 * The planner keeps formulas small, which bounds the recursion here. */
#include "runtime/cpu/loop/loop.h"

enum { CHEAP_LINKS = 3, LONG_LINK_COST = 16 };

typedef struct Usage {
    bool spread; /* it is computed for each tile, not once for a unit */
    int passes;  /* that must be over before it is known */
    int cost;    /* the links that compute it again from loads and from values of the unit */
    bool summed; /* it depends on a sum */
    bool kept;   /* a later pass reads it instead */
    int readers, reader;
    int first_phase; /* from 1 */
    int phase, uses; /* the last phase that needs it, and how often that does */
    Home home;
    int index;
} Usage;

typedef struct Compiler {
    Arena *arena, *temporary;
    Loop *loop;
    const LoopNode *nodes;
    int count;
    Usage *usages;
    int phase; /* its number, from 1 */
    bool is_pass;
    int strips;
    VEC(Link) chain;
    int held; /* the node whose value the accumulator has, or -1 */
} Compiler;

static bool is_root(LinkOp op)
{
    return op == LINK_STORE || link_reduces(op);
}

static int link_cost(LinkOp op)
{
    bool is_short =
        op < LINK_DIV || op == LINK_MAX || op == LINK_MIN || (op >= LINK_SQUARE && op <= LINK_ABS);
    return is_short ? 1 : LONG_LINK_COST;
}

/* A reduction counts as part of its pass, but its result is a value of the unit after that pass. */
static void classify(Compiler *compiler, int at)
{
    const LoopNode *node = &compiler->nodes[at];
    Usage *usage = &compiler->usages[at];
    usage->spread = node->spread || !compiler->loop->reduces;
    usage->cost = node->op == LINK_LOAD ? 0 : link_cost(node->op);
    for (int side = 0; side < 2; side++) {
        int operand = side ? node->b : node->a;
        if (operand < 0)
            continue;
        Usage *from = &compiler->usages[operand];
        from->readers++;
        from->reader = at;
        bool reduced = link_reduces(compiler->nodes[operand].op);
        usage->passes = MAX(usage->passes, from->passes + reduced);
        usage->summed |= from->summed;
        if (from->spread && !reduced) {
            usage->spread = true;
            usage->cost = MIN(usage->cost + from->cost, LONG_LINK_COST);
        }
    }
    usage->spread |= link_reduces(node->op);
    usage->summed |= node->op == LINK_SUM;
    if (node->op == LINK_LOAD)
        *usage = (Usage){.spread = usage->spread, .home = HOME_ACCESS, .index = node->access};
}

/* Counts the uses in this pass, and marks the costly values that an earlier pass has computed. */
static void need(Compiler *compiler, int at)
{
    if (at < 0)
        return;
    const LoopNode *node = &compiler->nodes[at];
    Usage *usage = &compiler->usages[at];
    if (!usage->spread || node->op == LINK_LOAD || link_reduces(node->op))
        return;
    if (usage->phase == compiler->phase) {
        usage->uses++;
        return;
    }
    if (usage->first_phase && usage->first_phase < compiler->phase && usage->cost > CHEAP_LINKS) {
        usage->kept = true;
        return;
    }
    usage->first_phase = usage->first_phase ? usage->first_phase : compiler->phase;
    usage->phase = compiler->phase;
    usage->uses = 1;
    need(compiler, node->a);
    if (node->b != node->a || node->op != LINK_MUL)
        need(compiler, node->b);
}

static bool is_root_of_pass(const Compiler *compiler, int at, int pass)
{
    return is_root(compiler->nodes[at].op) && compiler->usages[at].spread &&
           compiler->usages[at].passes == pass;
}

static void count_uses(Compiler *compiler, int pass)
{
    for (int i = 0; i < compiler->count; i++)
        if (is_root_of_pass(compiler, i, pass))
            need(compiler, compiler->nodes[i].a);
}

static void add_link(Compiler *compiler, Link link)
{
    if (compiler->is_pass)
        compiler->loop->cost += link_cost(link.op) / 8.0;
    PUSH(compiler->temporary, &compiler->chain, link);
}

static void link_with(Compiler *compiler, LinkOp op, int operand)
{
    add_link(
        compiler,
        (Link){.op = op, .home = compiler->usages[operand].home, .index = compiler->usages[operand].index});
}

static void give_home(Compiler *compiler, int at, Home home)
{
    compiler->usages[at].home = home;
    compiler->usages[at].index = home == HOME_STRIP ? compiler->strips++ : compiler->loop->homes[home]++;
}

static void save(Compiler *compiler, int at, Home home)
{
    give_home(compiler, at, home);
    link_with(compiler, LINK_STORE, at);
}

/* The op that gives the same with its operands swapped, or LINK_END. */
static LinkOp swapped(LinkOp op)
{
    switch (op) {
    case LINK_SUB: return LINK_SUB_FROM;
    case LINK_DIV: return LINK_DIV_INTO;
    case LINK_ADD:
    case LINK_MUL:
    case LINK_MAX:
    case LINK_MIN:
    case LINK_EQUAL:
    case LINK_MERGE: return op;
    default: return LINK_END;
    }
}

/* Whether a value of the unit is only a step towards another one of the same phase. */
static bool is_inner(const Compiler *compiler, int at)
{
    const Usage *usage = &compiler->usages[at], *reader = &compiler->usages[usage->reader];
    return usage->readers == 1 && !reader->spread && reader->passes == usage->passes;
}

static void compute(Compiler *compiler, int at);

static void compute_binary(Compiler *compiler, LinkOp op, int a, int b)
{
    const Usage *usages = compiler->usages;
    if (op == LINK_DIV && compiler->is_pass && usages[b].summed && usages[b].home == HOME_UNIT)
        op = LINK_RATIO;
    if (swapped(op) != LINK_END && usages[a].home && (!usages[b].home || compiler->held == b)) {
        compute(compiler, b);
        link_with(compiler, swapped(op), a);
        return;
    }
    if (!usages[b].home) {
        compute(compiler, b);
        if (swapped(op) != LINK_END && usages[a].home) {
            link_with(compiler, swapped(op), a);
            return;
        }
        if (!usages[b].home)
            save(compiler, b, HOME_STRIP);
    }
    compute(compiler, a);
    link_with(compiler, op, b);
}

/* Leaves the value in the accumulator, and in a home too if it is needed again. */
static void compute(Compiler *compiler, int at)
{
    const LoopNode *node = &compiler->nodes[at];
    const Usage *usage = &compiler->usages[at];
    if (compiler->held == at && !usage->home)
        return;
    if (usage->home) {
        link_with(compiler, LINK_LOAD, at);
    } else {
        bool square = node->op == LINK_MUL && node->a == node->b;
        if (node->b < 0 || square) {
            compute(compiler, node->a);
            add_link(compiler, (Link){.op = square ? LINK_SQUARE : node->op});
        } else {
            compute_binary(compiler, node->op, node->a, node->b);
        }
        if (usage->spread ? usage->kept || usage->uses > 1 : !is_inner(compiler, at))
            save(compiler, at, !usage->spread ? HOME_UNIT : usage->kept ? HOME_KEPT : HOME_STRIP);
    }
    compiler->held = at;
}

static void emit(Compiler *compiler, int at)
{
    const LoopNode *node = &compiler->nodes[at];
    if (!is_root(node->op)) {
        compute(compiler, at);
        return;
    }
    compute(compiler, node->a);
    if (node->op == LINK_STORE) {
        add_link(compiler, (Link){.op = LINK_STORE, .home = HOME_ACCESS, .index = node->access});
        compiler->loop->stores_units |= !compiler->is_pass;
    } else {
        give_home(compiler, at, HOME_UNIT);
        add_link(compiler, (Link){.op = node->op,
                                  .home = HOME_UNIT,
                                  .index = compiler->usages[at].index,
                                  .mean = node->mean});
    }
}

static void begin_phase(Compiler *compiler, bool is_pass)
{
    compiler->phase++;
    compiler->is_pass = is_pass;
    compiler->chain.count = 0;
    compiler->strips = 1; /* the first holds the accumulator */
    compiler->held = -1;
}

static void end_phase(Compiler *compiler, bool rereads)
{
    Loop *loop = compiler->loop;
    Phase phase = {.is_pass = compiler->is_pass, .rereads = rereads};
    cut_chain(compiler->arena, &phase, compiler->chain.items, compiler->chain.count);
    phase.first_wire = loop->link_count;
    if (phase.links.count)
        PUSH(compiler->arena, &loop->phases, phase);
    loop->link_count += phase.links.count;
    loop->homes[HOME_STRIP] = MAX(loop->homes[HOME_STRIP], compiler->strips);
    for (int i = 0; i < compiler->count; i++)
        if (compiler->usages[i].home == HOME_STRIP)
            compiler->usages[i].home = HOME_NONE;
}

static void emit_phases(Compiler *compiler, int pass)
{
    begin_phase(compiler, false);
    for (int i = 0; i < compiler->count; i++)
        if (!compiler->usages[i].spread && compiler->usages[i].passes == pass && !compiler->usages[i].home &&
            !is_inner(compiler, i))
            emit(compiler, i);
    end_phase(compiler, false);
    begin_phase(compiler, true);
    count_uses(compiler, pass);
    for (int i = 0; i < compiler->count; i++)
        if (is_root_of_pass(compiler, i, pass))
            emit(compiler, i);
    end_phase(compiler, pass > 0);
}

const Loop *loop_compile(Arena *arena, const LoopFormula *formula, Isa isa)
{
    Scratch scratch;
    Arena *temporary = scratch_begin(arena->env, &scratch);
    Loop *loop = NEW(arena, Loop);
    loop->kernels = ISA_SELECT(isa, tile_kernels);
    loop->patches = ISA_SELECT(isa, patch_kernels);
    loop->accesses = formula->accesses;
    loop->marked_axes = formula->marked_axes;
    loop->reduces = formula->reduces;
    loop->homes[HOME_ACCESS] = formula->access_count;
    Compiler compiler = {.arena = arena, .loop = loop, .nodes = formula->nodes, .count = formula->count};
    compiler.usages = NEW_ARRAY(temporary, Usage, formula->count);
    compiler.temporary = temporary;
    int passes = 0;
    for (int i = 0; i < formula->count; i++) {
        classify(&compiler, i);
        passes = MAX(passes, compiler.usages[i].passes);
    }
    /* A dry run finds what the later passes want kept. It numbers the passes as the real one does. */
    for (int pass = 0; pass <= passes; pass++) {
        compiler.phase += 2;
        count_uses(&compiler, pass);
    }
    compiler.phase = 0;
    for (int i = 0; i < formula->count; i++)
        compiler.usages[i].phase = 0;
    for (int pass = 0; pass <= passes; pass++)
        emit_phases(&compiler, pass);
    scratch_end(&scratch);
    return loop;
}
