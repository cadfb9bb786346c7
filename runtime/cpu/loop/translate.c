#include "runtime/cpu/loop/translate.h"

/* The primitives that are one micro-op on f32. */
static const MicroOpcode opcodes[PRIM_COUNT] = {
    [PRIM_NEG] = UOP_NEG,
    [PRIM_ABS] = UOP_ABS,
    [PRIM_EXP] = UOP_EXP,
    [PRIM_EXPM1] = UOP_EXPM1,
    [PRIM_LOG] = UOP_LOG,
    [PRIM_LOG1P] = UOP_LOG1P,
    [PRIM_SQRT] = UOP_SQRT,
    [PRIM_TANH] = UOP_TANH,
    [PRIM_SIGMOID] = UOP_SIGMOID,
    [PRIM_ERF] = UOP_ERF,
    [PRIM_SIN] = UOP_SIN,
    [PRIM_COS] = UOP_COS,
    [PRIM_FLOOR] = UOP_FLOOR,
    [PRIM_ROUND] = UOP_ROUND,
    [PRIM_NOT] = UOP_IS_ZERO,
    [PRIM_ADD] = UOP_ADD,
    [PRIM_SUB] = UOP_SUB,
    [PRIM_MUL] = UOP_MUL,
    [PRIM_DIV] = UOP_DIV,
    [PRIM_REM] = UOP_REM,
    [PRIM_POW] = UOP_POW,
    [PRIM_MAXIMUM] = UOP_MAX,
    [PRIM_MINIMUM] = UOP_MIN,
    [PRIM_ATAN2] = UOP_ATAN2,
    [PRIM_AND] = UOP_MUL,
    [PRIM_OR] = UOP_MAX,
    [PRIM_EQUAL] = UOP_EQUAL,
    [PRIM_LESS] = UOP_LESS,
    [PRIM_LESS_EQUAL] = UOP_LESS_EQUAL,
    [PRIM_SUM] = UOP_SUM,
    [PRIM_MEAN] = UOP_SUM,
    [PRIM_PROD] = UOP_PRODUCT,
    [PRIM_REDUCE_MAX] = UOP_LARGEST,
    [PRIM_REDUCE_MIN] = UOP_SMALLEST,
};

bool loop_has(Primitive primitive, DType operands, DType result)
{
    bool is_half = dtype_widened(operands) != operands || dtype_widened(result) != result;
    return primitive != PRIM_BITCAST || !is_half; /* f32 does not keep the bits of their NaNs */
}

/* The nodes that hold an instruction's value, or -1. An integer of up to 16 bits and a bool may have both. */
typedef struct Forms {
    int narrow, wide;
} Forms;

typedef struct Translation {
    Arena *arena; /* temporary */
    const Plan *plan;
    const Kernel *kernel;
    const Instruction *instructions;
    Forms *forms; /* by instruction */
    VEC(LoopNode) nodes;
} Translation;

static int push_node(Translation *translation, LoopNode node)
{
    PUSH(translation->arena, &translation->nodes, node);
    return translation->nodes.count - 1;
}

static int add_node(Translation *translation, MicroOpcode opcode, int a, int b)
{
    return push_node(translation, (LoopNode){.opcode = opcode, .a = a, .b = b, .access = -1});
}

static int add_typed(Translation *translation, Typing typing, int a, int b)
{
    MicroOpcode opcode = b < 0 ? UOP_TYPED_UNARY : UOP_TYPED_BINARY;
    return push_node(translation,
                     (LoopNode){opcode, typing, typed_result_is_wide(typing), a, b, .access = -1});
}

/* The type of the wide values that stand for those of `dtype`. */
static DType wide_type(DType dtype)
{
    return dtype == F64 || dtype == U64 ? dtype : I64;
}

static int add_wide(Translation *translation, Primitive primitive, DType dtype, int a, int b)
{
    return add_typed(translation, (Typing){primitive, wide_type(dtype), wide_type(dtype)}, a, b);
}

static int add_cast(Translation *translation, int x, DType from, DType to)
{
    return add_typed(translation, (Typing){PRIM_CAST, from, to}, x, -1);
}

static int add_access(Translation *translation, const Instruction *instruction, int stored, bool wide)
{
    return push_node(translation,
                     (LoopNode){stored < 0 ? UOP_LOAD : UOP_STORE, .wide = wide, .a = stored, .b = -1,
                                .access = instruction->access, .spread = instruction->spread});
}

static bool is_load(const Instruction *instruction)
{
    return instruction->opcode == OP_LOAD || instruction->opcode == OP_CONTRACTION ||
           instruction->opcode == OP_GATHER;
}

/* The value as `cast` makes an f32 of it. A load converts on the way. */
static int narrow_form(Translation *translation, int at)
{
    const Instruction *instruction = &translation->instructions[at];
    Forms *forms = &translation->forms[at];
    if (forms->narrow < 0)
        forms->narrow = is_load(instruction)
                            ? add_access(translation, instruction, -1, false)
                            : add_cast(translation, forms->wide, wide_type(instruction->dtype), F32);
    return forms->narrow;
}

/* For an f64, an integer or a bool. */
static int wide_form(Translation *translation, int at)
{
    const Instruction *instruction = &translation->instructions[at];
    Forms *forms = &translation->forms[at];
    if (forms->wide < 0)
        forms->wide = is_load(instruction) && !dtype_is_packed(instruction->dtype)
                          ? add_access(translation, instruction, -1, true)
                          : add_cast(translation, narrow_form(translation, at), F32, I64);
    return forms->wide;
}

static Forms only(const Translation *translation, int node)
{
    return translation->nodes.items[node].wide ? (Forms){-1, node} : (Forms){node, -1};
}

static MicroOpcode rounding_to(DType dtype)
{
    return dtype == F16 ? UOP_TO_F16 : dtype == BF16 ? UOP_TO_BF16 : UOP_NONE;
}

static int rounded(Translation *translation, int node, DType dtype)
{
    return rounding_to(dtype) == UOP_NONE ? node : add_node(translation, rounding_to(dtype), node, -1);
}

/* Takes a wide integer back into the range of its type. */
static int wrapped(Translation *translation, int node, DType dtype)
{
    return dtype_bits(dtype) == 64 ? node : add_cast(translation, node, I64, dtype);
}

/* A constant exponent of 1/2, -1/2, 3 or -1 has a much faster form than the general power. */
static int add_power(Translation *translation, const Instruction *power, int x, int exponent)
{
    Scalar known = {.f = 0};
    plan_loads_scalar(translation->plan, translation->kernel, &translation->instructions[power->operands[1]],
                      &known);
    if (known.f == 0.5 || known.f == -0.5)
        return add_node(translation, known.f > 0 ? UOP_ROOT : UOP_INVERSE_ROOT, x, -1);
    if (known.f == 3)
        return add_node(translation, UOP_MUL, add_node(translation, UOP_MUL, x, x), x);
    if (known.f == -1)
        return add_node(translation, UOP_RECIPROCAL, x, -1);
    return add_node(translation, UOP_POW, x, exponent);
}

static int add_negation(Translation *translation, int truth)
{
    return add_node(translation, UOP_IS_ZERO, truth, -1);
}

static bool is_plus_zero(const Translation *translation, int at)
{
    Scalar known;
    return plan_loads_scalar(translation->plan, translation->kernel, &translation->instructions[at],
                             &known) &&
           known.u == 0;
}

static int add_on_f32(Translation *translation, const Instruction *instruction)
{
    int x[MAX_OPERANDS] = {-1, -1, -1};
    for (int i = 0; i < instruction->operand_count; i++)
        x[i] = narrow_form(translation, instruction->operands[i]);
    switch (instruction->primitive) {
    case PRIM_XOR: return add_negation(translation, add_node(translation, UOP_EQUAL, x[0], x[1]));
    case PRIM_WHERE: {
        int chosen = add_node(translation, UOP_KEEP_IF, x[1], x[0]);
        if (is_plus_zero(translation, instruction->operands[2]))
            return chosen;
        return add_node(translation, UOP_MERGE, chosen, add_node(translation, UOP_KEEP_UNLESS, x[2], x[0]));
    }
    case PRIM_POW:
        return rounded(translation, add_power(translation, instruction, x[0], x[1]), instruction->dtype);
    default: break;
    }
    int node = add_node(translation, opcodes[instruction->primitive], x[0], x[1]);
    translation->nodes.items[node].mean = instruction->primitive == PRIM_MEAN;
    if (instruction->opcode != OP_REDUCTION || dtype_is_float(instruction->dtype))
        return rounded(translation, node, instruction->dtype);
    /* The extreme of no elements is infinite, and must become that of the type. */
    bool is_any = instruction->dtype == BOOL && instruction->primitive == PRIM_REDUCE_MAX;
    return add_cast(translation, node, F32, is_any ? U8 : instruction->dtype);
}

/* where(c, a, b) is b ^ ((a ^ b) & -c) on the bits. */
static int add_wide_choice(Translation *translation, const int *x)
{
    int mask = add_wide(translation, PRIM_NEG, I64, x[0], -1);
    int difference = add_wide(translation, PRIM_XOR, I64, x[1], x[2]);
    return add_wide(translation, PRIM_XOR, I64, add_wide(translation, PRIM_AND, I64, difference, mask), x[2]);
}

static int add_wide_reduction(Translation *translation, const Instruction *instruction, int x)
{
    Primitive primitive = instruction->primitive;
    DType dtype = instruction->dtype;
    Primitive combine = primitive == PRIM_PROD         ? PRIM_MUL
                        : primitive == PRIM_REDUCE_MAX ? PRIM_MAXIMUM
                        : primitive == PRIM_REDUCE_MIN ? PRIM_MINIMUM
                                                       : PRIM_ADD;
    int node = add_wide(translation, combine, dtype, x, -1);
    translation->nodes.items[node].opcode = UOP_TYPED_REDUCTION;
    translation->nodes.items[node].mean = primitive == PRIM_MEAN;
    if (combine == PRIM_ADD || combine == PRIM_MUL || dtype_bits(dtype) == 64)
        return wrapped(translation, node, dtype);
    /* The extreme of no elements is that of i64. A cast from f64, which holds the others, saturates it. */
    return add_cast(translation, add_cast(translation, node, I64, F64), F64, dtype);
}

static int add_on_wide(Translation *translation, const Instruction *instruction, DType dtype)
{
    int x[MAX_OPERANDS] = {-1, -1, -1};
    for (int i = 0; i < instruction->operand_count; i++)
        x[i] = wide_form(translation, instruction->operands[i]);
    if (instruction->opcode == OP_REDUCTION)
        return add_wide_reduction(translation, instruction, x[0]);
    if (instruction->primitive == PRIM_WHERE)
        return add_wide_choice(translation, x);
    int node = add_wide(translation, instruction->primitive, dtype, x[0], x[1]);
    bool may_overflow = instruction->primitive <= PRIM_POW || instruction->primitive == PRIM_SHIFT_LEFT;
    return may_overflow ? wrapped(translation, node, dtype) : node;
}

static bool is_at_hand_as_f32(const Translation *translation, int at)
{
    const Instruction *instruction = &translation->instructions[at];
    return fits_f32(instruction->dtype) && (is_load(instruction) || translation->forms[at].narrow >= 0);
}

/* Small integers stay in f32 for the ops that only compare and choose. */
static bool runs_on_f32(const Translation *translation, const Instruction *instruction, DType dtype)
{
    Primitive primitive = instruction->primitive;
    bool is_logic = primitive == PRIM_NOT || (primitive >= PRIM_AND && primitive <= PRIM_XOR);
    bool compares = primitive == PRIM_MAXIMUM || primitive == PRIM_MINIMUM || primitive == PRIM_REDUCE_MAX ||
                    primitive == PRIM_REDUCE_MIN || (primitive >= PRIM_EQUAL && primitive <= PRIM_WHERE);
    if (!dtype_is_integer(dtype))
        return dtype == BOOL ? is_logic || compares : dtype != F64;
    for (int i = 0; i < instruction->operand_count; i++)
        compares &= is_at_hand_as_f32(translation, instruction->operands[i]);
    return compares;
}

static bool holds_all_of(DType to, DType from)
{
    return from == BOOL ||
           (dtype_bits(to) > dtype_bits(from) && dtype_is_signed(to) >= dtype_is_signed(from));
}

/* Skips a maximum or a minimum with a bound that a cast to `to` has anyway. */
static int unclamped(const Translation *translation, int x, DType to)
{
    const Instruction *clamp = &translation->instructions[x];
    Scalar bound;
    if ((clamp->primitive != PRIM_MAXIMUM && clamp->primitive != PRIM_MINIMUM) || clamp->dtype != F32 ||
        !plan_loads_scalar(translation->plan, translation->kernel,
                           &translation->instructions[clamp->operands[1]], &bound))
        return x;
    bool is_idle = clamp->primitive == PRIM_MAXIMUM ? bound.f <= (double)scalar_lowest(to).i
                                                    : bound.f >= (double)scalar_highest(to).u;
    return is_idle ? unclamped(translation, clamp->operands[0], to) : x;
}

static Forms translate_cast(Translation *translation, int x, DType from, DType to)
{
    if (dtype_is_integer(to) && !dtype_is_float(from)) {
        if (fits_f32(to) && holds_all_of(to, from) && is_at_hand_as_f32(translation, x))
            return only(translation, narrow_form(translation, x));
        int node = wide_form(translation, x);
        return only(translation, holds_all_of(to, from) ? node : wrapped(translation, node, to));
    }
    if (to != F32 && !fits_f32(from))
        return only(translation, add_cast(translation, wide_form(translation, x), wide_type(from), to));
    int node = narrow_form(translation, dtype_is_integer(to) ? unclamped(translation, x, to) : x);
    if (to == BOOL)
        return only(translation, add_negation(translation, add_negation(translation, node)));
    return only(translation, dtype_widened(to) == F32 ? rounded(translation, node, to)
                                                      : add_cast(translation, node, F32, to));
}

static int add_bitcast(Translation *translation, int x, DType from, DType to)
{
    if (from == to && to == F32)
        return narrow_form(translation, x);
    int node = from == F32 ? narrow_form(translation, x) : wide_form(translation, x);
    if (from == F32 || to == F32)
        node = add_typed(translation, (Typing){PRIM_BITCAST, from == F32 ? F32 : I64, to}, node, -1);
    return to == F32 ? node : wrapped(translation, node, to);
}

/* A store rounds, saturates or wraps to its own type, so a last node that does the same is left out. */
static void add_store(Translation *translation, const Instruction *store)
{
    int at = store->operands[0];
    int value = is_at_hand_as_f32(translation, at) || store->dtype == BOOL ? narrow_form(translation, at)
                                                                           : wide_form(translation, at);
    LoopNode last = translation->nodes.items[value];
    bool casts = last.opcode == UOP_TYPED_UNARY && last.typing.primitive == PRIM_CAST &&
                 last.typing.to == store->dtype && dtype_is_integer(store->dtype);
    bool saturates = casts && last.typing.from == F32 && (fits_f32(store->dtype) || store->dtype == I32);
    if (last.opcode == rounding_to(store->dtype) || saturates || (casts && last.typing.from == I64))
        value = last.a;
    add_access(translation, store, value, translation->nodes.items[value].wide);
}

static Forms translate(Translation *translation, const Instruction *instruction)
{
    if (instruction->opcode == OP_STORE)
        add_store(translation, instruction);
    if (instruction->opcode == OP_STORE || is_load(instruction))
        return (Forms){-1, -1};
    int last = instruction->operands[instruction->operand_count - 1];
    DType from = translation->instructions[last].dtype;
    if (instruction->primitive == PRIM_CAST)
        return translate_cast(translation, last, from, instruction->dtype);
    if (instruction->primitive == PRIM_BITCAST)
        return only(translation, add_bitcast(translation, last, from, instruction->dtype));
    return only(translation, runs_on_f32(translation, instruction, from)
                                 ? add_on_f32(translation, instruction)
                                 : add_on_wide(translation, instruction, from));
}

static bool *find_needed_nodes(const Translation *translation)
{
    bool *needed = NEW_ARRAY(translation->arena, bool, translation->nodes.count);
    for (int i = translation->nodes.count - 1; i >= 0; i--) {
        const LoopNode *node = &translation->nodes.items[i];
        needed[i] |= node->opcode == UOP_STORE;
        if (needed[i] && node->a >= 0)
            needed[node->a] = true;
        if (needed[i] && node->b >= 0)
            needed[node->b] = true;
    }
    return needed;
}

static LoopLookups lookups_of(const Translation *translation, int access)
{
    const Kernel *kernel = translation->kernel;
    for (int i = 0; kernel->formula.lookups && i < kernel->formula.count; i++) {
        const Instruction *gather = &kernel->formula.instructions[i];
        if (gather->opcode == OP_GATHER && gather->access == access)
            return (LoopLookups){gather->lookup_count,
                                 kernel->parameters + (ptrdiff_t)gather->first_lookup * LOOKUP_PARAMETERS};
    }
    return (LoopLookups){0};
}

static int count_accesses(const Translation *translation)
{
    int count = 0;
    for (int i = 0; i < translation->nodes.count; i++)
        if (translation->nodes.items[i].access >= 0)
            count += 1 + lookups_of(translation, translation->nodes.items[i].access).count;
    return count;
}

/* Moves the needed nodes together, and gives them a list of just their accesses. */
static LoopFormula keep_needed_nodes(Translation *translation, Arena *lasting)
{
    int most = count_accesses(translation);
    Access *accesses = NEW_ARRAY(lasting, Access, most);
    LoopLookups *lookups =
        translation->kernel->formula.lookups ? NEW_ARRAY(lasting, LoopLookups, most) : NULL;
    const bool *needed = find_needed_nodes(translation);
    int *moved_to = NEW_ARRAY(translation->arena, int, translation->nodes.count);
    LoopNode *nodes = translation->nodes.items;
    LoopFormula formula = {.nodes = nodes, .accesses = accesses, .lookups = lookups};
    for (int i = 0; i < translation->nodes.count; i++) {
        LoopNode node = nodes[i];
        if (!needed[i])
            continue;
        node.a = node.a < 0 ? -1 : moved_to[node.a];
        node.b = node.b < 0 ? -1 : moved_to[node.b];
        if (node.access >= 0) {
            LoopLookups own = lookups_of(translation, node.access);
            for (int k = 0; k <= own.count; k++)
                accesses[formula.access_count + k] = translation->kernel->accesses[node.access + k];
            if (lookups)
                lookups[formula.access_count] = own;
            node.access = formula.access_count;
            formula.access_count += 1 + own.count;
        }
        moved_to[i] = formula.count;
        nodes[formula.count++] = node;
    }
    return formula;
}

Loop *loop_from_formula(Plan *plan, const Kernel *kernel, const Formula *formula, Isa isa)
{
    Scratch scratch;
    Translation translation = {scratch_begin(plan->arena.env, &scratch), plan, kernel,
                               .instructions = formula->instructions};
    translation.nodes.items =
        vec_grow(translation.arena, NULL, &translation.nodes.capacity, sizeof(LoopNode));
    translation.forms = NEW_ARRAY(translation.arena, Forms, formula->count);
    for (int i = 0; i < formula->count; i++)
        translation.forms[i] = translate(&translation, &formula->instructions[i]);
    LoopFormula translated = keep_needed_nodes(&translation, &plan->arena);
    /* A store writes true as 1. */
    translated.only_gathers = formula->lookups && formula->count == 2 && !formula->reduced_axes &&
                              formula->instructions->dtype != BOOL;
    translated.reduced_axes = formula->reduced_axes;
    translated.column_axes = kernel->contraction ? kernel->contraction->column_axes : 0;
    Loop *loop = translated.count ? loop_compile(&plan->arena, &translated, isa) : NULL;
    scratch_end(&scratch);
    return loop;
}
