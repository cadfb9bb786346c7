#include "runtime/cpu/generate/arithmetic.h"

#include "runtime/cpu/loop/approximations.h"

#include <string.h>

/* The registers of the bank SINGLES. Only AVX2 needs the third and fourth, and it has no more. */
enum { FIRST_CONSTANT, SECOND_CONSTANT, CONDITION_VECTOR, UNBLENDED, FIRST_PARTIALS };
/* AVX-512's mask registers. */
enum { CONDITION_MASK = 2, EXTREME_MASK };

/* A register for each vector of the accumulator: those of a bank, or the same one for all. */
typedef struct Registers {
    int first, step;
} Registers;

static Registers bank(const Emitter *emitter, Bank which)
{
    return (Registers){in_bank(emitter, which, 0), 1};
}

static int at(Registers registers, int vector)
{
    return registers.first + vector * registers.step;
}

static const Registers UNUSED = {0, 0};

static VectorInstruction instruction_at(VectorOpcode opcode, Registers to, Registers first, Registers second,
                                        int vector)
{
    return (VectorInstruction){opcode, at(to, vector), at(first, vector),
                               .second = in_register(at(second, vector))};
}

static void each_with(Emitter *emitter, VectorOpcode opcode, Registers to, Registers first, Registers second,
                      int immediate)
{
    for (int i = 0; i < emitter->width; i++) {
        VectorInstruction instruction = instruction_at(opcode, to, first, second, i);
        instruction.immediate = immediate;
        x86_vector(&emitter->assembler, instruction);
    }
}

static void each(Emitter *emitter, VectorOpcode opcode, Registers to, Registers first, Registers second)
{
    each_with(emitter, opcode, to, first, second, 0);
}

static void shift(Emitter *emitter, Shift direction, Registers to, Registers from, int bits)
{
    each_with(emitter, V_SHIFT, (Registers){(int)direction, 0}, to, from, bits);
}

static uint32_t bits_of(float number)
{
    uint32_t bits;
    memcpy(&bits, &number, sizeof bits);
    return bits;
}

static void broadcast(Emitter *emitter, int to, Place from)
{
    x86_vector(&emitter->assembler, (VectorInstruction){V_BROADCAST, to, .second = from});
}

static Place place_of_constant(Emitter *emitter, uint32_t bits)
{
    int index = 0;
    while (index < emitter->constants.count && emitter->constants.items[index] != bits)
        index++;
    if (index == emitter->constants.count)
        PUSH(emitter->assembler.arena, &emitter->constants, bits);
    return in_memory(CONSTANTS_POINTER, (size_t)index * sizeof bits);
}

/* Broadcasts a constant into a register of SINGLES, where it lasts until the next constant for that register.
 * Code that needs two at once takes a `constant` and a `second_constant`. */
static Registers constant_bits(Emitter *emitter, int single, uint32_t bits)
{
    broadcast(emitter, in_bank(emitter, SINGLES, single), place_of_constant(emitter, bits));
    return (Registers){in_bank(emitter, SINGLES, single), 0};
}

static Registers constant(Emitter *emitter, float number)
{
    return constant_bits(emitter, FIRST_CONSTANT, bits_of(number));
}

static Registers second_constant(Emitter *emitter, float number)
{
    return constant_bits(emitter, SECOND_CONSTANT, bits_of(number));
}

/* Gives the register of the lanes where the comparison holds, until the next one. */
static int compare(Emitter *emitter, Comparison comparison, int a, int b)
{
    int lanes = emitter->assembler.is_avx512 ? CONDITION_MASK : in_bank(emitter, SINGLES, CONDITION_VECTOR);
    x86_vector(&emitter->assembler,
               (VectorInstruction){V_COMPARE, lanes, a, in_register(b), .immediate = (int)comparison});
    return lanes;
}

/* An instruction that changes only those lanes of its result. */
static void only_in(Emitter *emitter, int lanes, VectorInstruction instruction)
{
    if (emitter->assembler.is_avx512) {
        instruction.mask = lanes;
        x86_vector(&emitter->assembler, instruction);
        return;
    }
    int to = instruction.to;
    instruction.to = in_bank(emitter, SINGLES, UNBLENDED);
    x86_vector(&emitter->assembler, instruction);
    x86_vector(&emitter->assembler,
               (VectorInstruction){V_BLEND, to, to, in_register(instruction.to), .immediate = lanes << 4});
}

/* The accumulator becomes `value` where the comparison holds, and 0 elsewhere. */
static void value_or_zero(Emitter *emitter, Comparison comparison, Registers a, Registers b, Registers value)
{
    for (int i = 0; i < emitter->width; i++) {
        int lanes = compare(emitter, comparison, at(a, i), at(b, i)), to = in_bank(emitter, ACCUMULATOR, i);
        Place from = in_register(at(value, i));
        x86_vector(&emitter->assembler,
                   emitter->assembler.is_avx512
                       ? (VectorInstruction){V_LOAD, to, .second = from, .mask = lanes, .zeroes = true}
                       : (VectorInstruction){V_AND, to, lanes, .second = from});
    }
}

int register_for_partials(const Emitter *emitter, int reduction)
{
    int single = FIRST_PARTIALS + reduction;
    return single < bank_size(emitter) ? in_bank(emitter, SINGLES, single) : -1;
}

void emit_combine(Emitter *emitter, MicroOpcode reduction, int to, int a, int b)
{
    VectorOpcode opcode = reduction == UOP_SUM       ? V_ADD
                          : reduction == UOP_PRODUCT ? V_MUL
                          : reduction == UOP_LARGEST ? V_MAX
                                                     : V_MIN;
    VectorInstruction instruction = {opcode, to, a, .second = in_register(b)};
    if (opcode == V_ADD || opcode == V_MUL) {
        x86_vector(&emitter->assembler, instruction);
        return;
    }
    if (to != a)
        x86_vector(&emitter->assembler, (VectorInstruction){V_LOAD, to, .second = in_register(a)});
    /* A NaN in b wins anyway, and one in a is left alone. */
    only_in(emitter, compare(emitter, IS_ORDERED, a, a), instruction);
}

int emit_reduction_tree(Emitter *emitter, MicroOpcode reduction)
{
    Registers a = bank(emitter, ACCUMULATOR), tree = bank(emitter, TEMPORARY);
    if (emitter->is_tail) {
        broadcast(emitter, tree.first, place_of_constant(emitter, bits_of(reduction_identity(reduction))));
        only_in(emitter, TAIL_MASK, instruction_at(V_LOAD, tree, UNUSED, a, 0));
        return tree.first;
    }
    Registers terms = a;
    for (int half = emitter->width / 2; half > 0; half /= 2, terms = tree)
        for (int i = 0; i < half; i++)
            emit_combine(emitter, reduction, at(tree, i), at(terms, i), at(terms, i + half));
    return terms.first;
}

/* A NaN stays. */
static void clamp(Emitter *emitter, float low, float high)
{
    Registers a = bank(emitter, ACCUMULATOR);
    each(emitter, V_MAX, a, constant(emitter, low), a);
    each(emitter, V_MIN, a, constant(emitter, high), a);
}

/* The result goes to TEMPORARY. */
static Registers polynomial(Emitter *emitter, Registers x, const float *coefficients, int length)
{
    Registers sum = bank(emitter, TEMPORARY);
    each(emitter, V_LOAD, sum, UNUSED, constant(emitter, coefficients[0]));
    for (int k = 1; k < length; k++)
        each(emitter, V_SCALE_ADD, sum, x, constant(emitter, coefficients[k]));
    return sum;
}

static void emit_exp(Emitter *emitter)
{
    Registers x = bank(emitter, ACCUMULATOR), shifted = bank(emitter, OPERAND), n = bank(emitter, TEMPORARY);
    clamp(emitter, EXP_FIT.low, EXP_FIT.high);
    Registers rounding = second_constant(emitter, EXP_FIT.shift);
    each(emitter, V_LOAD, shifted, UNUSED, rounding);
    each(emitter, V_ADD_PRODUCT, shifted, x, constant(emitter, EXP_FIT.log2_e));
    each(emitter, V_SUB, n, shifted, rounding);
    for (int k = 0; k < COUNT(EXP_FIT.minus_ln2); k++)
        each(emitter, V_ADD_PRODUCT, x, n, constant(emitter, EXP_FIT.minus_ln2[k]));
    Registers sum = polynomial(emitter, x, EXP_FIT.twice_exp_of, COUNT(EXP_FIT.twice_exp_of));
    shift(emitter, SHIFT_LEFT, shifted, shifted, 23);
    each(emitter, V_MUL, x, sum, shifted);
}

static void emit_sigmoid(Emitter *emitter)
{
    Registers x = bank(emitter, ACCUMULATOR);
    each(emitter, V_XOR, x, x, constant(emitter, -0.0F));
    emit_exp(emitter);
    Registers one = constant(emitter, 1);
    each(emitter, V_ADD, x, one, x);
    each(emitter, V_DIV, x, one, x);
}

static void emit_saturating(Emitter *emitter, const SaturatingFit *fit)
{
    Registers x = bank(emitter, ACCUMULATOR), square = bank(emitter, OPERAND);
    clamp(emitter, -fit->limit, fit->limit);
    each(emitter, V_MUL, square, x, x);
    each(emitter, V_MUL, x, x, polynomial(emitter, square, fit->p, fit->length));
    each(emitter, V_DIV, x, x, polynomial(emitter, square, fit->q, fit->length));
    clamp(emitter, -1, 1);
}

/* x^(1/2) is 0 at -0, and infinity at -infinity. */
static void emit_root(Emitter *emitter)
{
    Registers x = bank(emitter, ACCUMULATOR), lowest = constant(emitter, -INFINITY);
    for (int i = 0; i < emitter->width; i++)
        only_in(emitter, compare(emitter, IS_EQUAL, at(x, i), lowest.first),
                instruction_at(V_MUL, x, x, x, i));
    each(emitter, V_SQRT, x, UNUSED, x);
    each(emitter, V_ADD, x, x, constant(emitter, 0));
}

/* As `vec_to_bf16` rounds. */
static void emit_to_bf16(Emitter *emitter)
{
    Registers x = bank(emitter, ACCUMULATOR), rounded = bank(emitter, TEMPORARY);
    shift(emitter, SHIFT_RIGHT, rounded, x, 16);
    each(emitter, V_AND, rounded, rounded, constant_bits(emitter, FIRST_CONSTANT, 1));
    each(emitter, V_ADD_INTEGERS, rounded, rounded, constant_bits(emitter, FIRST_CONSTANT, 0x7FFF));
    each(emitter, V_ADD_INTEGERS, rounded, rounded, x);
    Registers quiet = constant_bits(emitter, FIRST_CONSTANT, 0x400000);
    for (int i = 0; i < emitter->width; i++)
        only_in(emitter, compare(emitter, IS_UNORDERED, at(x, i), at(x, i)),
                instruction_at(V_OR, rounded, x, quiet, i));
    each(emitter, V_AND, x, rounded, constant_bits(emitter, FIRST_CONSTANT, 0xFFFF0000));
}

/* A micro-op that is not listed stays a superinstruction. */
bool can_generate(MicroOpcode opcode)
{
    static const MicroOpcode known[] = {
        UOP_LOAD,         UOP_STORE,    UOP_SUM,  UOP_PRODUCT,    UOP_LARGEST,    UOP_SMALLEST,    UOP_ADD,
        UOP_SUB,          UOP_SUB_FROM, UOP_MUL,  UOP_DIV,        UOP_DIV_INTO,   UOP_RATIO,       UOP_MAX,
        UOP_MIN,          UOP_EQUAL,    UOP_LESS, UOP_LESS_EQUAL, UOP_KEEP_IF,    UOP_KEEP_UNLESS, UOP_MERGE,
        UOP_SQUARE,       UOP_NEG,      UOP_ABS,  UOP_IS_ZERO,    UOP_RECIPROCAL, UOP_SQRT,        UOP_ROOT,
        UOP_INVERSE_ROOT, UOP_EXP,      UOP_TANH, UOP_SIGMOID,    UOP_ERF,        UOP_FLOOR,       UOP_ROUND,
        UOP_TO_F16,       UOP_TO_BF16};
    for (int i = 0; i < COUNT(known); i++)
        if (known[i] == opcode)
            return true;
    return false;
}

VectorOpcode single_instruction_of(MicroOpcode opcode)
{
    switch (opcode) {
    case UOP_ADD: return V_ADD;
    case UOP_SUB: return V_SUB;
    case UOP_MUL: return V_MUL;
    case UOP_RATIO:
    case UOP_DIV: return V_DIV;
    case UOP_MERGE: return V_OR;
    default: return V_NONE;
    }
}

void emit_binary(Emitter *emitter, MicroOpcode opcode, bool is_one_vector)
{
    Registers a = bank(emitter, ACCUMULATOR), b = {in_bank(emitter, OPERAND, 0), !is_one_vector};
    if (single_instruction_of(opcode) != V_NONE) {
        each(emitter, single_instruction_of(opcode), a, a, b);
        return;
    }
    switch (opcode) {
    case UOP_SUB_FROM: each(emitter, V_SUB, a, b, a); break;
    case UOP_DIV_INTO: each(emitter, V_DIV, a, b, a); break;
    case UOP_EQUAL: value_or_zero(emitter, IS_EQUAL, a, b, constant(emitter, 1)); break;
    case UOP_LESS: value_or_zero(emitter, IS_LESS, a, b, constant(emitter, 1)); break;
    case UOP_LESS_EQUAL: value_or_zero(emitter, IS_LESS_EQUAL, a, b, constant(emitter, 1)); break;
    case UOP_KEEP_IF: value_or_zero(emitter, IS_UNEQUAL, b, constant(emitter, 0), a); break;
    case UOP_KEEP_UNLESS: value_or_zero(emitter, IS_EQUAL, b, constant(emitter, 0), a); break;
    default:
        for (int i = 0; i < emitter->width; i++)
            emit_combine(emitter, opcode == UOP_MAX ? UOP_LARGEST : UOP_SMALLEST, at(a, i), at(a, i),
                         at(b, i));
    }
}

void emit_unary(Emitter *emitter, MicroOpcode opcode)
{
    enum { TO_NEAREST, DOWN };
    Registers a = bank(emitter, ACCUMULATOR);
    switch (opcode) {
    case UOP_SQUARE: each(emitter, V_MUL, a, a, a); break;
    case UOP_NEG: each(emitter, V_XOR, a, a, constant(emitter, -0.0F)); break;
    case UOP_ABS: each(emitter, V_AND, a, a, constant_bits(emitter, FIRST_CONSTANT, INT32_MAX)); break;
    case UOP_IS_ZERO: {
        Registers one = second_constant(emitter, 1);
        value_or_zero(emitter, IS_EQUAL, a, constant(emitter, 0), one);
        break;
    }
    case UOP_RECIPROCAL: each(emitter, V_DIV, a, constant(emitter, 1), a); break;
    case UOP_SQRT: each(emitter, V_SQRT, a, UNUSED, a); break;
    case UOP_ROOT: emit_root(emitter); break;
    case UOP_INVERSE_ROOT:
        emit_root(emitter);
        each(emitter, V_DIV, a, constant(emitter, 1), a);
        break;
    case UOP_EXP: emit_exp(emitter); break;
    case UOP_SIGMOID: emit_sigmoid(emitter); break;
    case UOP_TANH: emit_saturating(emitter, &TANH_FIT); break;
    case UOP_ERF: emit_saturating(emitter, &ERF_FIT); break;
    case UOP_FLOOR: each_with(emitter, V_ROUND, a, UNUSED, a, DOWN); break;
    case UOP_ROUND: each_with(emitter, V_ROUND, a, UNUSED, a, TO_NEAREST); break;
    case UOP_TO_F16:
        each_with(emitter, V_TO_F16, a, UNUSED, a, TO_NEAREST);
        each(emitter, V_FROM_F16, a, UNUSED, a);
        break;
    default: emit_to_bf16(emitter);
    }
}

/* Jumps unless the float, of whose bits only `kept` count, is above 1 / limit and below the limit. */
static Jump unless_moderate(Assembler *assembler, Place number, int32_t kept, float limit)
{
    int32_t lowest = (int32_t)bits_of(1 / limit) + 1;
    x86_scalar(assembler, S_LOAD_32, R10, number);
    x86_number(assembler, N_AND, in_register(R10), kept);
    x86_number(assembler, N_SUB, in_register(R10), lowest);
    x86_number(assembler, N_COMPARE, in_register(R10), (int32_t)bits_of(limit) - lowest);
    return x86_jump(assembler, IF_NOT_BELOW);
}

/* Jumps if the accumulator has a lane that is neither 0 nor from 2^-63 up to 2^65 in size. In that range the
 * two top bits of the exponent differ. */
static Jump if_extreme(Emitter *emitter)
{
    Assembler *assembler = &emitter->assembler;
    Registers x = bank(emitter, ACCUMULATOR), raised = bank(emitter, TEMPORARY);
    each(emitter, V_ADD_INTEGERS, raised, x, constant_bits(emitter, FIRST_CONSTANT, 0x20000000));
    Place size_bits = in_register(constant_bits(emitter, FIRST_CONSTANT, INT32_MAX).first);
    Place top_bit = in_register(constant_bits(emitter, SECOND_CONSTANT, 0x40000000).first);
    for (int i = 0; i < emitter->width; i++) {
        int found = i ? CONDITION_MASK : EXTREME_MASK;
        x86_vector(assembler, (VectorInstruction){V_TEST_ANY, found, at(x, i), .second = size_bits});
        x86_vector(assembler, (VectorInstruction){V_TEST_NONE, found, at(raised, i), top_bit, .mask = found});
        x86_join_masks(assembler, EXTREME_MASK, found);
    }
    return x86_jump(assembler, IF_UNEQUAL);
}

/* With r = 1 / b, a ratio is q = x r, and a division is q - (q b - x) r, as in `unrolled_divide`. That form
 * keeps the sign of a zero only if b is positive, so a division by a negative b is refused. */
int emit_quick_division(Emitter *emitter, MicroOpcode opcode, Place divisor, Jump refusals[2])
{
    bool is_exact = opcode == UOP_DIV;
    refusals[0] = is_exact ? unless_moderate(&emitter->assembler, divisor, -1, 0x1p30F)
                           : unless_moderate(&emitter->assembler, divisor, INT32_MAX, 0x1p100F);
    if (is_exact)
        refusals[1] = if_extreme(emitter);
    Registers x = bank(emitter, ACCUMULATOR), quotient = bank(emitter, TEMPORARY);
    Registers b = {in_bank(emitter, SINGLES, SECOND_CONSTANT), 0}, reciprocal = constant(emitter, 1);
    broadcast(emitter, b.first, divisor);
    x86_vector(&emitter->assembler, instruction_at(V_DIV, reciprocal, reciprocal, b, 0));
    each(emitter, V_MUL, is_exact ? quotient : x, x, reciprocal);
    if (is_exact) {
        each(emitter, V_PRODUCT_MINUS, x, quotient, b);
        each(emitter, V_SUBTRACT_PRODUCT, quotient, x, reciprocal);
        each(emitter, V_LOAD, x, UNUSED, quotient);
    }
    return 1 + is_exact;
}
