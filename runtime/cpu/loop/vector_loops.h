/* The machine that runs a tile: an accumulator, and a chain of links that each change it.
 *
 * The chain is cut into segments. Each is one vector loop that loads the accumulator, applies one link or a
 * common run of them in registers, and stores or reduces it. Between segments it stays in the L1 cache. */
#ifndef DIMC_RUNTIME_CHAIN_H
#define DIMC_RUNTIME_CHAIN_H

#include "runtime/cpu/machine/isa.h"
#include "runtime/kernel/blocks.h"

#include <math.h>
#include <stdint.h>

/* `a` is the accumulator and `b` the link's operand. Every value is an f32; a bool is 0 or 1. */
typedef enum LinkOp {
    LINK_LOAD,  /* a = b */
    LINK_STORE, /* b = a */
    /* Reductions: b = b + a, and so on. */
    LINK_SUM,
    LINK_PRODUCT,
    LINK_LARGEST,
    LINK_SMALLEST,
    /* With an operand. */
    LINK_ADD,
    LINK_SUB,
    LINK_SUB_FROM, /* b - a */
    LINK_MUL,
    LINK_DIV,
    LINK_DIV_INTO, /* b / a */
    LINK_RATIO,    /* a / b, where b comes from a rounded sum, so that a * (1 / b) is as good */
    LINK_MAX,
    LINK_MIN,
    LINK_EQUAL,
    LINK_LESS,
    LINK_LESS_EQUAL,
    LINK_KEEP_IF, /* b ? a : 0 */
    LINK_KEEP_UNLESS,
    LINK_MERGE, /* the bits of both */
    LINK_POW,
    LINK_REM,
    LINK_ATAN2,
    /* Without one. */
    LINK_SQUARE,
    LINK_NEG,
    LINK_ABS,
    LINK_IS_ZERO,
    LINK_RECIPROCAL,
    LINK_SQRT,
    LINK_ROOT, /* a^(1/2) */
    LINK_INVERSE_ROOT,
    LINK_EXP,
    LINK_EXPM1,
    LINK_LOG,
    LINK_LOG1P,
    LINK_TANH,
    LINK_SIGMOID,
    LINK_ERF,
    LINK_SIN,
    LINK_COS,
    LINK_FLOOR,
    LINK_ROUND,
    LINK_TO_F16, /* rounds to the nearest value of that type */
    LINK_TO_BF16,
    LINK_END,
} LinkOp;

static inline bool link_reduces(LinkOp op)
{
    return op >= LINK_SUM && op <= LINK_SMALLEST;
}

enum { MAX_SEGMENT_LINKS = 5 }; /* after its load */

/* The links of each segment after its load, with the longest first. Any other link runs in SEGMENT_OTHER. */
/* clang-format off */
#define SEGMENTS(X)                                                                                          \
    X(SUB, MUL, MUL, ADD, STORE)                                                                             \
    X(MUL, ERF, MUL, ADD, STORE)                                                                             \
    X(MUL, ADD, MUL, STORE, END)                                                                             \
    X(SUB, MUL, ADD, STORE, END)                                                                             \
    X(MUL, MUL, ADD, STORE, END)                                                                             \
    X(ADD, MAX, MIN, STORE, END)                                                                             \
    X(SUB, EXP, STORE, SUM, END)                                                                             \
    X(SUB, MUL, MUL, SUM, END)                                                                               \
    X(SUB, RATIO, MUL, STORE, END)                                                                           \
    X(SUB, SQUARE, SUM, END, END)                                                                            \
    X(SUB, MUL, SUM, END, END)                                                                               \
    X(SUB, MUL, STORE, END, END)                                                                             \
    X(MUL, ADD, STORE, END, END)                                                                             \
    X(MUL, MUL, STORE, END, END)                                                                             \
    X(ADD, MUL, STORE, END, END)                                                                             \
    X(ADD, ADD, STORE, END, END)                                                                             \
    X(SIGMOID, MUL, STORE, END, END)                                                                         \
    X(KEEP_IF, MERGE, STORE, END, END)                                                                       \
    X(ADD, INVERSE_ROOT, STORE, END, END)                                                                    \
    X(SQUARE, SUM, END, END, END)                                                                            \
    X(MUL, SUM, END, END, END)                                                                               \
    SINGLE(X, ADD) SINGLE(X, SUB) SINGLE(X, SUB_FROM) SINGLE(X, MUL) SINGLE(X, DIV) SINGLE(X, DIV_INTO)      \
    SINGLE(X, RATIO) SINGLE(X, MAX) SINGLE(X, MIN) SINGLE(X, EQUAL) SINGLE(X, LESS) SINGLE(X, KEEP_IF)       \
    SINGLE(X, KEEP_UNLESS) SINGLE(X, SQUARE) SINGLE(X, NEG) SINGLE(X, ABS) SINGLE(X, EXP)                    \
    SINGLE(X, TANH) SINGLE(X, SIGMOID) SINGLE(X, ERF) SINGLE(X, IS_ZERO) SINGLE(X, RECIPROCAL)               \
    X(SUM, END, END, END, END)                                                                               \
    X(LARGEST, END, END, END, END)                                                                           \
    X(SMALLEST, END, END, END, END)                                                                          \
    X(PRODUCT, END, END, END, END)                                                                           \
    X(STORE, END, END, END, END)
#define SINGLE(X, op) X(op, STORE, END, END, END)
#define SEGMENT_NAME(a, b, c, d, e) SEGMENT_##a##_##b##_##c##_##d##_##e,
typedef enum Segment { SEGMENTS(SEGMENT_NAME) SEGMENT_OTHER, SEGMENT_COUNT } Segment;
/* clang-format on */

/* A link with its operand in one tile. */
typedef struct Wire {
    float *data;
    int64_t row_stride;
    int32_t ahead; /* of a load: how far on the memory lies that is worth fetching meanwhile, or 0 */
    LinkOp op;
    bool per_row; /* the operand is one number a row; a reduction gathers one vector a row */
    bool local;   /* it holds only the current strip */
    bool streams; /* a store that goes past the caches */
    bool copied;  /* it stands in for memory that is strided, or of another type */
} Wire;

/* The part of a tile that goes through all the segments before the next part does. */
typedef struct Strip {
    int64_t row, rows, column, columns;
} Strip;

typedef struct TileKernels {
    int lanes;
    void (*segments[SEGMENT_COUNT])(const Wire *wires, const Strip *strip);
    void (*finish_streams)(void); /* before another thread may read what was streamed */
    /* For a reduction: its starting values; each of `count` vectors as one number; totals = totals op parts.
     */
    void (*start)(LinkOp op, float *parts, int64_t count);
    void (*collapse)(LinkOp op, float *to, const float *vectors, int64_t count, float divisor);
    void (*accumulate)(LinkOp op, double *totals, const float *parts, int64_t count);
} TileKernels;

ISA_DECLARE(TileKernels, tile_kernels);

static inline float reduction_identity(LinkOp op)
{
    return op == LINK_SUM ? 0 : op == LINK_PRODUCT ? 1 : op == LINK_LARGEST ? -INFINITY : INFINITY;
}

static inline double reduction_combine(LinkOp op, double a, double b)
{
    switch (op) {
    case LINK_SUM: return a + b;
    case LINK_PRODUCT: return a * b;
    case LINK_LARGEST: return isnan(a) || a > b ? a : b;
    default: return isnan(a) || a < b ? a : b;
    }
}

#endif
