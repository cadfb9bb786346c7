#include "runtime/cpu/loop/translate.h"

/* The primitives that are one micro-op. The entries that are left out are 0, which is UOP_LOAD. */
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

bool loop_holds(DType dtype)
{
    return dtype_widened(dtype) == F32 || dtype == BOOL;
}

bool loop_has(Primitive primitive, DType operands)
{
    switch (primitive) {
    case PRIM_NOT:
    case PRIM_AND:
    case PRIM_OR:
    case PRIM_XOR:
    case PRIM_WHERE:
    case PRIM_CAST:
    case PRIM_EQUAL: return loop_holds(operands);
    default: return dtype_widened(operands) == F32 && opcodes[primitive] != UOP_LOAD;
    }
}

typedef struct Translation {
    Arena *arena; /* temporary */
    const Plan *plan;
    const Kernel *kernel;
    const Instruction *instructions;
    int *node_of; /* by instruction */
    VEC(LoopNode) nodes;
} Translation;

static int add_node(Translation *translation, MicroOpcode opcode, int a, int b)
{
    PUSH(translation->arena, &translation->nodes, (LoopNode){.opcode = opcode, .a = a, .b = b, .access = -1});
    return translation->nodes.count - 1;
}

static MicroOpcode rounding_to(DType dtype)
{
    return dtype == F16 ? UOP_TO_F16 : dtype == BF16 ? UOP_TO_BF16 : UOP_NONE;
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

static int add_arithmetic(Translation *translation, const Instruction *instruction, const int *x)
{
    int node;
    switch (instruction->primitive) {
    case PRIM_XOR: return add_negation(translation, add_node(translation, UOP_EQUAL, x[0], x[1]));
    case PRIM_WHERE:
        node = add_node(translation, UOP_KEEP_IF, x[1], x[0]);
        return add_node(translation, UOP_MERGE, node, add_node(translation, UOP_KEEP_UNLESS, x[2], x[0]));
    case PRIM_CAST:
        node = instruction->dtype == BOOL ? add_negation(translation, add_negation(translation, x[0])) : x[0];
        break;
    case PRIM_POW: node = add_power(translation, instruction, x[0], x[1]); break;
    default:
        node = add_node(translation, opcodes[instruction->primitive], x[0], x[1]);
        translation->nodes.items[node].mean = instruction->primitive == PRIM_MEAN;
    }
    MicroOpcode rounding = rounding_to(instruction->dtype);
    return rounding == UOP_NONE ? node : add_node(translation, rounding, node, -1);
}

static int translate(Translation *translation, const Instruction *instruction)
{
    int x[MAX_OPERANDS] = {-1, -1, -1};
    for (int i = 0; i < instruction->operand_count; i++)
        x[i] = translation->node_of[instruction->operands[i]];
    if (instruction->opcode == OP_POINTWISE || instruction->opcode == OP_REDUCTION)
        return add_arithmetic(translation, instruction, x);
    bool stores = instruction->opcode == OP_STORE;
    const LoopNode *stored = stores ? &translation->nodes.items[x[0]] : NULL;
    if (stored &&
        stored->opcode == rounding_to(instruction->dtype)) /* a store rounds to its own type anyway */
        x[0] = stored->a;
    int node = add_node(translation, stores ? UOP_STORE : UOP_LOAD, x[0], -1);
    translation->nodes.items[node].access = instruction->access;
    translation->nodes.items[node].spread = instruction->spread;
    return node;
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

/* Moves the needed nodes together, and gives them a list of just their accesses. */
static LoopFormula keep_needed_nodes(Translation *translation, Access *accesses)
{
    const bool *needed = find_needed_nodes(translation);
    int *moved_to = NEW_ARRAY(translation->arena, int, translation->nodes.count);
    LoopNode *nodes = translation->nodes.items;
    LoopFormula formula = {.nodes = nodes, .accesses = accesses};
    for (int i = 0; i < translation->nodes.count; i++) {
        LoopNode node = nodes[i];
        if (!needed[i])
            continue;
        node.a = node.a < 0 ? -1 : moved_to[node.a];
        node.b = node.b < 0 ? -1 : moved_to[node.b];
        if (node.access >= 0) {
            accesses[formula.access_count] = translation->kernel->accesses[node.access];
            node.access = formula.access_count++;
        }
        moved_to[i] = formula.count;
        nodes[formula.count++] = node;
    }
    return formula;
}

const Loop *loop_from_formula(Plan *plan, const Kernel *kernel, const Formula *formula, Isa isa)
{
    Scratch scratch;
    Translation translation = {scratch_begin(plan->arena.env, &scratch), plan, kernel,
                               .instructions = formula->instructions};
    translation.node_of = NEW_ARRAY(translation.arena, int, formula->count);
    for (int i = 0; i < formula->count; i++)
        translation.node_of[i] = translate(&translation, &formula->instructions[i]);
    LoopFormula translated =
        keep_needed_nodes(&translation, NEW_ARRAY(&plan->arena, Access, kernel->access_count));
    translated.reduced_axes = formula->reduced_axes;
    translated.column_axes = kernel->contraction ? kernel->contraction->column_axes : 0;
    const Loop *loop = translated.count ? loop_compile(&plan->arena, &translated, isa) : NULL;
    scratch_end(&scratch);
    return loop;
}
