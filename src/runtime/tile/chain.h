/* The machine that runs a tile: an accumulator of a few vectors, and a chain of links that each change it.
 * The chain runs once for each block of the tile, so values that are used once never leave the registers. */
#ifndef DIMC_RUNTIME_CHAIN_H
#define DIMC_RUNTIME_CHAIN_H

#include "runtime/isa.h"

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
    LINK_SQRT,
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

enum { BLOCK_FLOATS = 128 }; /* no block is longer, in any instruction set */

/* A link with its operand in one tile: the block at (row, column) uses
 * data + row * row_stride + (column & column_mask). */
typedef struct Wire {
    int code;
    int32_t column_mask;
    float *data;
    int64_t row_stride;
} Wire;

/* With `per_row`, an operand is one number a row, and a reduction gathers one vector a row. */
#define WIRE_CODE(op, per_row) (2 * (int)(op) + (per_row))

typedef struct TileKernels {
    int lanes;
    void (*run)(const Wire *wires, int64_t rows, int64_t columns); /* up to a LINK_END */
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
