/* The instruction set of the accumulator machine that runs a loop.
 *
 * A micro-op changes the accumulator `a` with at most one operand `b`, at every element of a tile. The
 * machine has no other register, so (x - m)^2 summed into s is LOAD x, SUB m, SQUARE, SUM s.
 *
 * A value is an f32, where a bool is 0 or 1, or it is wide: an f64, or an integer extended to 64 bits. Each
 * op on f32 has an opcode. The ops on wide values share three, and name their primitive in a Typing. */
#ifndef DIMC_RUNTIME_CPU_LOOP_MICRO_OP_H
#define DIMC_RUNTIME_CPU_LOOP_MICRO_OP_H

#include "base/dtype.h"
#include "ir/primitive.h"

#include <math.h>

/* The functions below rely on the order of the four sections. */
typedef enum MicroOpcode {
    UOP_LOAD,  /* a = b */
    UOP_STORE, /* b = a */
    /* Reductions: b = b + a, and so on. */
    UOP_SUM,
    UOP_PRODUCT,
    UOP_LARGEST,
    UOP_SMALLEST,
    UOP_TYPED_REDUCTION,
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
    UOP_TYPED_BINARY,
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
    UOP_TYPED_UNARY,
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

/* What a typed micro-op computes. */
typedef struct Typing {
    Primitive primitive; /* of a reduction: the one that combines two elements */
    DType from;          /* of its operands: F64, I64 or U64, or for a cast also F32 */
    DType to;            /* of a cast */
} Typing;

typedef struct MicroOp {
    MicroOpcode opcode;
    Typing typing;
    bool wide;       /* its operand is */
    Storage storage; /* of its operand; a reduction's is the invariant that gets its result */
    int index;       /* among the loop's values of that storage */
    int first_use;   /* of an access: the position of the first micro-op of the microprogram that uses it */
    bool mean;       /* of a sum: it is divided by the number of its summands */
    bool last_use;   /* no later micro-op of the microprogram uses its access, and no reduction follows it */
} MicroOp;

static inline bool uop_reduces(MicroOpcode opcode)
{
    return opcode >= UOP_SUM && opcode <= UOP_TYPED_REDUCTION;
}

static inline bool uop_is_typed(MicroOpcode opcode)
{
    return opcode == UOP_TYPED_REDUCTION || opcode == UOP_TYPED_BINARY || opcode == UOP_TYPED_UNARY;
}

/* An f32 holds every value of these types. */
static inline bool fits_f32(DType dtype)
{
    return dtype == F32 || dtype_bits(dtype) <= 16;
}

static inline bool typed_result_is_wide(Typing typing)
{
    switch (typing.primitive) {
    case PRIM_EQUAL:
    case PRIM_LESS:
    case PRIM_LESS_EQUAL: return false;
    case PRIM_BITCAST: return typing.to != F32;
    case PRIM_CAST: return !fits_f32(typing.to) || (typing.from != F32 && dtype_is_integer(typing.to));
    default: return true;
    }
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
