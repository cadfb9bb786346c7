#include "runtime/cpu/loop/translate.h"

/* LINK_LOAD stands for none. */
static const LinkOp links[PRIM_COUNT] = {
    [PRIM_NEG] = LINK_NEG,
    [PRIM_ABS] = LINK_ABS,
    [PRIM_EXP] = LINK_EXP,
    [PRIM_EXPM1] = LINK_EXPM1,
    [PRIM_LOG] = LINK_LOG,
    [PRIM_LOG1P] = LINK_LOG1P,
    [PRIM_SQRT] = LINK_SQRT,
    [PRIM_TANH] = LINK_TANH,
    [PRIM_SIGMOID] = LINK_SIGMOID,
    [PRIM_ERF] = LINK_ERF,
    [PRIM_SIN] = LINK_SIN,
    [PRIM_COS] = LINK_COS,
    [PRIM_FLOOR] = LINK_FLOOR,
    [PRIM_ROUND] = LINK_ROUND,
    [PRIM_NOT] = LINK_IS_ZERO,
    [PRIM_ADD] = LINK_ADD,
    [PRIM_SUB] = LINK_SUB,
    [PRIM_MUL] = LINK_MUL,
    [PRIM_DIV] = LINK_DIV,
    [PRIM_REM] = LINK_REM,
    [PRIM_POW] = LINK_POW,
    [PRIM_MAXIMUM] = LINK_MAX,
    [PRIM_MINIMUM] = LINK_MIN,
    [PRIM_ATAN2] = LINK_ATAN2,
    [PRIM_AND] = LINK_MUL,
    [PRIM_OR] = LINK_MAX,
    [PRIM_EQUAL] = LINK_EQUAL,
    [PRIM_LESS] = LINK_LESS,
    [PRIM_LESS_EQUAL] = LINK_LESS_EQUAL,
    [PRIM_SUM] = LINK_SUM,
    [PRIM_MEAN] = LINK_SUM,
    [PRIM_PROD] = LINK_PRODUCT,
    [PRIM_REDUCE_MAX] = LINK_LARGEST,
    [PRIM_REDUCE_MIN] = LINK_SMALLEST,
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
    default: return dtype_widened(operands) == F32 && links[primitive] != LINK_LOAD;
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

static int add_node(Translation *translation, LinkOp op, int a, int b)
{
    PUSH(translation->arena, &translation->nodes, (LoopNode){.op = op, .a = a, .b = b, .access = -1});
    return translation->nodes.count - 1;
}

static LinkOp rounding_to(DType dtype)
{
    return dtype == F16 ? LINK_TO_F16 : dtype == BF16 ? LINK_TO_BF16 : LINK_END;
}

static int add_power(Translation *translation, const Instruction *power, int x, int exponent)
{
    Scalar known = {.f = 0};
    plan_loads_scalar(translation->plan, translation->kernel, &translation->instructions[power->operands[1]],
                      &known);
    if (known.f == 0.5 || known.f == -0.5)
        return add_node(translation, known.f > 0 ? LINK_ROOT : LINK_INVERSE_ROOT, x, -1);
    if (known.f == 3)
        return add_node(translation, LINK_MUL, add_node(translation, LINK_MUL, x, x), x);
    if (known.f == -1)
        return add_node(translation, LINK_RECIPROCAL, x, -1);
    return add_node(translation, LINK_POW, x, exponent);
}

static int add_negation(Translation *translation, int truth)
{
    return add_node(translation, LINK_IS_ZERO, truth, -1);
}

static int add_arithmetic(Translation *translation, const Instruction *instruction, const int *x)
{
    int node;
    switch (instruction->primitive) {
    case PRIM_XOR: return add_negation(translation, add_node(translation, LINK_EQUAL, x[0], x[1]));
    case PRIM_WHERE:
        node = add_node(translation, LINK_KEEP_IF, x[1], x[0]);
        return add_node(translation, LINK_MERGE, node, add_node(translation, LINK_KEEP_UNLESS, x[2], x[0]));
    case PRIM_CAST:
        node = instruction->dtype == BOOL ? add_negation(translation, add_negation(translation, x[0])) : x[0];
        break;
    case PRIM_POW: node = add_power(translation, instruction, x[0], x[1]); break;
    default:
        node = add_node(translation, links[instruction->primitive], x[0], x[1]);
        translation->nodes.items[node].mean = instruction->primitive == PRIM_MEAN;
    }
    LinkOp rounding = rounding_to(instruction->dtype);
    return rounding == LINK_END ? node : add_node(translation, rounding, node, -1);
}

static int translate(Translation *translation, const Instruction *instruction)
{
    int x[MAX_OPERANDS] = {-1, -1, -1};
    for (int i = 0; i < instruction->operand_count; i++)
        x[i] = translation->node_of[instruction->operands[i]];
    if (instruction->opcode == OP_POINTWISE || instruction->opcode == OP_REDUCTION)
        return add_arithmetic(translation, instruction, x);
    bool stores = instruction->opcode == OP_STORE;
    /* A store rounds to its own type anyway. */
    if (stores && translation->nodes.items[x[0]].op == rounding_to(instruction->dtype))
        x[0] = translation->nodes.items[x[0]].a;
    int node = add_node(translation, stores ? LINK_STORE : LINK_LOAD, x[0], -1);
    translation->nodes.items[node].access = instruction->access;
    translation->nodes.items[node].spread = instruction->spread;
    return node;
}

static bool *find_needed_nodes(const Translation *translation)
{
    bool *needed = NEW_ARRAY(translation->arena, bool, translation->nodes.count);
    for (int i = translation->nodes.count - 1; i >= 0; i--) {
        const LoopNode *node = &translation->nodes.items[i];
        needed[i] |= node->op == LINK_STORE;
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
    translated.reduces = formula->reduced_axes != 0;
    translated.marked_axes = kernel->contraction ? kernel->contraction->column_axes : formula->reduced_axes;
    const Loop *loop = translated.count ? loop_compile(&plan->arena, &translated, isa) : NULL;
    scratch_end(&scratch);
    return loop;
}
