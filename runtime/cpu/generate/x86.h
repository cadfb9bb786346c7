/* An assembler for the few x86-64 instructions that generated loops use. It only writes bytes, so it builds
 * on any processor. A vector instruction works on whole registers: 8 floats in the VEX encoding of AVX2, or
 * 16 in the EVEX encoding of AVX-512. The encodings are those of Intel's manual, volume 2, chapter 2. */
#ifndef DIMC_RUNTIME_CPU_GENERATE_X86_H
#define DIMC_RUNTIME_CPU_GENERATE_X86_H

#include "base/arena.h"

typedef struct Assembler {
    Arena *arena;
    bool is_avx512;
    VEC(uint8_t) bytes;
} Assembler;

/* Those that a function may overwrite. */
typedef enum ScalarRegister { RAX, RCX, RDX, RSI = 6, RDI, R8, R9, R10 } ScalarRegister;

/* The operand that may be in memory: the register `number`, or the address in it plus `offset` bytes. */
typedef struct Place {
    int number;
    bool in_memory;
    int32_t offset;
} Place;

static inline Place in_register(int number)
{
    return (Place){.number = number};
}

static inline Place in_memory(ScalarRegister base, size_t offset)
{
    return (Place){(int)base, true, (int32_t)offset};
}

/* 0xMPOO is the opcode OO in the map M (0F, 0F38, 0F3A) with the prefix P (none, 66, F3). */
typedef enum VectorOpcode {
    V_NONE,
    V_LOAD = 0x1010,
    V_STORE = 0x1011,
    V_STREAM = 0x102B,
    V_SQRT = 0x1051,
    V_AND = 0x1054,
    V_OR = 0x1056,
    V_XOR = 0x1057,
    V_ADD = 0x1058,
    V_MUL = 0x1059,
    V_SUB = 0x105C,
    V_MIN = 0x105D, /* this and V_MAX give their second source if either is NaN */
    V_DIV = 0x105E,
    V_MAX = 0x105F,
    V_COMPARE = 0x10C2, /* the immediate is a Comparison */
    V_SHIFT = 0x1172,   /* of each lane's bits; `to` is a Shift, and the result goes to `first` */
    V_ADD_INTEGERS = 0x11FE,
    V_FROM_F16 = 0x2113,
    V_BROADCAST = 0x2118,
    V_SCALE_ADD = 0x21A8,        /* to = to * first + second */
    V_ADD_PRODUCT = 0x21B8,      /* to = to + first * second */
    V_PRODUCT_MINUS = 0x21BA,    /* to = first * second - to */
    V_SUBTRACT_PRODUCT = 0x21BC, /* to = to - first * second */
    V_ROUND = 0x3108,
    V_TO_F16 = 0x311D, /* from `to`, into `second` */
    /* Only in AVX2. The masks are vectors: `first`, or for a blend the upper half of the immediate. */
    V_MASKED_LOAD = 0x212C,
    V_MASKED_STORE = 0x212E,
    V_BLEND = 0x314A,
    /* Only in AVX-512. `to` is a mask register, which tells where `first & second` has any bit, or none. */
    V_TEST_ANY = 0x2127,
    V_TEST_NONE = 0x2227,
} VectorOpcode;

typedef enum Comparison {
    IS_EQUAL = 0x00,
    IS_UNORDERED = 0x03, /* either is NaN */
    IS_UNEQUAL = 0x04,   /* or unordered */
    IS_ORDERED = 0x07,
    IS_LESS = 0x11,
    IS_LESS_EQUAL = 0x12,
} Comparison;

typedef enum Shift { SHIFT_RIGHT = 2, SHIFT_LEFT = 6 } Shift;

/* An instruction with one source takes it as `second`, and leaves `first` at 0. A store has its value in
 * `to`. */
typedef struct VectorInstruction {
    VectorOpcode opcode;
    int to, first;
    Place second;
    int immediate; /* for the opcodes that have one */
    int mask;      /* AVX-512's register of the lanes that change; 0 for all */
    bool zeroes;   /* the other lanes become 0 */
} VectorInstruction;

void x86_vector(Assembler *assembler, VectorInstruction instruction);
/* AVX-512's masks: to |= from, which leaves the flags as after a comparison of `to` with 0. */
void x86_join_masks(Assembler *assembler, int to, int from);

/* Between a register and a place. They work on 64 bits, unless the name says otherwise. */
typedef enum ScalarOpcode {
    S_ADD_TO_PLACE = 0x01,
    S_ADD = 0x03,
    S_XOR = 0x33,
    S_COMPARE = 0x3B,
    S_LOAD = 0x8B,
    S_ADDRESS = 0x8D,
    S_LOAD_32 = 0x18B,
} ScalarOpcode;

/* Between a place and a number. 0xOOE is the opcode OO with the extension E. */
typedef enum NumberOpcode {
    N_ADD = 0x810,
    N_AND = 0x814,
    N_SUB = 0x815,
    N_COMPARE = 0x817,
    N_TEST = 0xF70,
} NumberOpcode;

void x86_scalar(Assembler *assembler, ScalarOpcode opcode, ScalarRegister number, Place place);
void x86_number(Assembler *assembler, NumberOpcode opcode, Place place, int32_t number);
void x86_prefetch(Assembler *assembler, Place place); /* into the second-level cache */

/* After a comparison without signs. */
typedef enum Condition { IF_NOT_BELOW = 3, IF_EQUAL, IF_UNEQUAL, IF_ABOVE = 7, ALWAYS = 16 } Condition;

/* A jump is written first, and given its target later. Targets count bytes. */
typedef struct Jump {
    int end;
} Jump;

Jump x86_jump(Assembler *assembler, Condition condition);
void x86_aim(Assembler *assembler, Jump jump, int target);
void x86_land(Assembler *assembler, Jump jump); /* at the next instruction */

void x86_enter(Assembler *assembler); /* the first instruction of a function */
void x86_return(Assembler *assembler);

#endif
