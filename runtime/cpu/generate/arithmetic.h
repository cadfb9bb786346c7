/* The machine code of the micro-ops that compute. Each gives the bits that the vector loops give, except for
 * those of a NaN, and the sign of the larger or smaller of 0 and -0.
 *
 * An instruction waits some cycles for the one before it, so the accumulator is a bank of several vectors,
 * and each step is written once for each of them. With a width of 2, `a = a - b` is
 *
 *     vsubps zmm0, zmm0, zmm8
 *     vsubps zmm1, zmm1, zmm9 */
#ifndef DIMC_RUNTIME_CPU_GENERATE_ARITHMETIC_H
#define DIMC_RUNTIME_CPU_GENERATE_ARITHMETIC_H

#include "runtime/cpu/generate/x86.h"
#include "runtime/cpu/loop/micro_op.h"

/* Each bank has a quarter of the vector registers. The last one's have single uses. */
typedef enum Bank { ACCUMULATOR, OPERAND, TEMPORARY, SINGLES } Bank;

enum { TAIL_MASK = 1 };      /* AVX-512's mask register, or AVX2's vector, which a width of 1 leaves free */
#define CONSTANTS_POINTER R8 /* the fifth argument of a GeneratedFunction */

typedef struct Emitter {
    Assembler assembler;
    VEC(uint32_t) constants; /* of all the code so far */
    int width;               /* the vectors of each bank that are in use */
    bool is_tail;            /* one vector is, and only its lanes in TAIL_MASK count */
    bool avoids_division;    /* as the current Loop does; only with AVX-512 */
} Emitter;

static inline int bank_size(const Emitter *emitter)
{
    return emitter->assembler.is_avx512 ? 8 : 4;
}

static inline int vector_bytes(const Emitter *emitter)
{
    return emitter->assembler.is_avx512 ? 64 : 32;
}

static inline int in_bank(const Emitter *emitter, Bank bank, int vector)
{
    return (int)bank * bank_size(emitter) + vector;
}

/* The register that is free to hold the partial results of the reduction of that number, or -1. */
int register_for_partials(const Emitter *emitter, int reduction);
bool can_generate(MicroOpcode opcode);
/* These apply a micro-op to the ACCUMULATOR. A unary one overwrites OPERAND. A binary one finds its operand
 * there: a vector for each of the accumulator's, or else only the first, for all of them. */
void emit_unary(Emitter *emitter, MicroOpcode opcode);
void emit_binary(Emitter *emitter, MicroOpcode opcode, bool is_one_vector);
/* The instruction that does a whole binary micro-op, and can read the operand from memory; or V_NONE. */
VectorOpcode single_instruction_of(MicroOpcode opcode);
/* to = a + b, or what else the reduction combines elements by. These are single registers; `to` may be `a`,
 * but not `b`. The result waits less for `b` than for `a`. */
void emit_combine(Emitter *emitter, MicroOpcode reduction, int to, int a, int b);
/* Reduces the ACCUMULATOR, which it keeps, to one vector. Returns its register. */
int emit_reduction_tree(Emitter *emitter, MicroOpcode reduction);
/* UOP_DIV or UOP_RATIO by the one number at `divisor`, without a division for each vector. Where that cannot
 * be done, the code changes nothing and takes one of the jumps, whose number is returned. */
int emit_quick_division(Emitter *emitter, MicroOpcode opcode, Place divisor, Jump refusals[2]);

#endif
