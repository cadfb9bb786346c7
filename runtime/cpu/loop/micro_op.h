/* The instruction set of the accumulator machine that runs a loop.
 *
 * A micro-op changes the accumulator `a` with at most one operand `b`, at every element of a tile. The
 * machine has no other register, so (x - m)^2 summed into s is LOAD x, SUB m, SQUARE, SUM s. Every value is
 * an f32, and a bool is 0 or 1. */
#ifndef DIMC_RUNTIME_CPU_LOOP_MICRO_OP_H
#define DIMC_RUNTIME_CPU_LOOP_MICRO_OP_H

#include <math.h>
#include <stdbool.h>

/* The functions below rely on the order of the four sections. */
typedef enum MicroOpcode {
    UOP_LOAD,  /* a = b */
    UOP_STORE, /* b = a */
    /* Reductions: b = b + a, and so on. */
    UOP_SUM,
    UOP_PRODUCT,
    UOP_LARGEST,
    UOP_SMALLEST,
    /* Arithmetic with an operand: a = a + b, and so on. */
    UOP_ADD,
    UOP_SUB,
    UOP_SUB_FROM, /* b - a */
    UOP_MUL,
    UOP_DIV,
    UOP_DIV_INTO, /* b / a */
    UOP_RATIO,    /* a / b, where b comes from a rounded sum, so that a * (1 / b) is as good */
    UOP_MAX,
    UOP_MIN,
    UOP_EQUAL,
    UOP_LESS,
    UOP_LESS_EQUAL,
    UOP_KEEP_IF,     /* b ? a : 0 */
    UOP_KEEP_UNLESS, /* b ? 0 : a */
    UOP_MERGE,       /* a | b on the bits, which joins the two halves of a `where` */
    UOP_POW,
    UOP_REM,
    UOP_ATAN2,
    /* Arithmetic without an operand: a = a * a, and so on. */
    UOP_SQUARE,
    UOP_NEG,
    UOP_ABS,
    UOP_IS_ZERO,
    UOP_RECIPROCAL,
    UOP_SQRT,
    UOP_ROOT,         /* pow(a, 0.5) */
    UOP_INVERSE_ROOT, /* pow(a, -0.5) */
    UOP_EXP,
    UOP_EXPM1,
    UOP_LOG,
    UOP_LOG1P,
    UOP_TANH,
    UOP_SIGMOID,
    UOP_ERF,
    UOP_SIN,
    UOP_COS,
    UOP_FLOOR,
    UOP_ROUND,
    UOP_TO_F16, /* rounds to the nearest value of that type */
    UOP_TO_BF16,
    UOP_NONE,
} MicroOpcode;

/* Where an operand lies. All but an access are in the scratch memory of the thread. */
typedef enum Storage {
    STORAGE_NONE,
    STORAGE_ACCESS,    /* in one of the kernel's buffers */
    STORAGE_SPILL,     /* a value that a later micro-op of the same microprogram reads */
    STORAGE_SAVED,     /* a value that a later pass reads, because it is costly to compute again */
    STORAGE_INVARIANT, /* a value that is the same all along the reduced axes, such as a mean */
    STORAGE_COUNT,
} Storage;

typedef struct MicroOp {
    MicroOpcode opcode;
    Storage storage; /* of its operand; a reduction's is the invariant that gets its result */
    int index;       /* among the loop's values of that storage */
    int first_use;   /* of an access: the position of the first micro-op of the microprogram that uses it */
    bool mean;       /* of a sum: it is divided by the number of its summands */
    bool last_use;   /* no later micro-op of the microprogram uses its access, and no reduction follows it */
} MicroOp;

static inline bool uop_reduces(MicroOpcode opcode)
{
    return opcode >= UOP_SUM && opcode <= UOP_SMALLEST;
}

static inline bool uop_has_operand(MicroOpcode opcode)
{
    return opcode < UOP_SQUARE;
}

static inline float reduction_identity(MicroOpcode opcode)
{
    return opcode == UOP_SUM ? 0 : opcode == UOP_PRODUCT ? 1 : opcode == UOP_LARGEST ? -INFINITY : INFINITY;
}

static inline double reduction_combine(MicroOpcode opcode, double a, double b)
{
    switch (opcode) {
    case UOP_SUM: return a + b;
    case UOP_PRODUCT: return a * b;
    case UOP_LARGEST: return isnan(a) || a > b ? a : b;
    default: return isnan(a) || a < b ? a : b;
    }
}

#endif
