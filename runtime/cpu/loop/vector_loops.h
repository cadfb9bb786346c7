/* The vector loops that carry out micro-ops, built for each instruction set.
 *
 * An indirect call for each micro-op and vector would cost more than the arithmetic. So the interpreter calls
 * superinstructions. Each is one vector loop over a part of a tile: it loads the accumulator, applies one
 * micro-op or a common run of them in registers, and ends by storing or reducing. SUB, SQUARE, SUM is
 *
 *     for each vector v of the row:  a = x[v];  a = a - m;  a = a * a;  s = s + a;
 *
 * Any formula runs, since there is a superinstruction for any single micro-op. Between two of them the
 * accumulator is spilled, and stays in the first-level cache. */
#ifndef DIMC_RUNTIME_CPU_LOOP_VECTOR_LOOPS_H
#define DIMC_RUNTIME_CPU_LOOP_VECTOR_LOOPS_H

#include "runtime/cpu/loop/micro_op.h"
#include "runtime/cpu/machine/isa.h"

enum { MOST_PREFETCHES = 4 };
enum { LONGEST_SUPERINSTRUCTION = 5 }; /* in micro-ops, without the load that each starts with */

/* The micro-ops of each superinstruction after its load. The first that matches is taken, so the longest come
 * first. Each run is here because composites or their gradients use it; the comment names one of them.
 * A micro-op that matches none runs in SUPER_GENERIC, which tests its opcode for each vector. One on
 * wide values runs in SUPER_TYPED (typed_loops.h). */
/* clang-format off */
#define SUPERINSTRUCTIONS(X)                                                                                 \
    X(SUB, MUL, MUL, ADD, STORE)            /* layer_norm */                                                 \
    X(MUL, ERF, MUL, ADD, STORE)            /* gelu */                                                       \
    X(MUL, ADD, MUL, STORE, NONE)           /* gelu */                                                       \
    X(SUB, MUL, ADD, STORE, NONE)           /* batch_norm */                                                 \
    X(MUL, MUL, ADD, STORE, NONE)           /* the gradient of layer_norm */                                 \
    X(ADD, MAX, MIN, STORE, NONE)           /* quantize */                                                   \
    X(DIV, ROUND, ADD, STORE, NONE)         /* quantize */                                                   \
    X(SUB, EXP, STORE, SUM, NONE)           /* softmax */                                                    \
    X(SUB, MUL, MUL, SUM, NONE)             /* the gradient of layer_norm */                                 \
    X(SUB, RATIO, MUL, STORE, NONE)         /* the gradient of standardize */                                \
    X(SUB, SQUARE, SUM, NONE, NONE)         /* layer_norm */                                                 \
    X(SUB, MUL, SUM, NONE, NONE)            /* the gradient of batch_norm */                                 \
    X(MUL, KEEP_IF, SUM, NONE, NONE)        /* roi_align */                                                  \
    X(MUL, KEEP_IF, STORE, NONE, NONE)      /* grid_sample */                                                \
    X(SUB, MUL, STORE, NONE, NONE)          /* batch_norm without a bias */                                  \
    X(MUL, ADD, STORE, NONE, NONE)          /* hard_swish */                                                 \
    X(MUL, MUL, STORE, NONE, NONE)          /* rms_norm */                                                   \
    X(ADD, MUL, STORE, NONE, NONE)          /* the gradient of gelu */                                       \
    X(ADD, ADD, STORE, NONE, NONE)          /* the gradient of gelu */                                       \
    X(SIGMOID, MUL, STORE, NONE, NONE)      /* silu */                                                       \
    X(KEEP_IF, MERGE, STORE, NONE, NONE)    /* the mask of attention */                                      \
    X(ADD, INVERSE_ROOT, STORE, NONE, NONE) /* layer_norm */                                                 \
    X(SQUARE, SUM, NONE, NONE, NONE)        /* rms_norm */                                                   \
    X(ABS, SUM, NONE, NONE, NONE)           /* lp_norm */                                                    \
    X(MUL, SUM, NONE, NONE, NONE)           /* the gradient of batch_norm */                                 \
    SINGLE(X, ADD) SINGLE(X, SUB) SINGLE(X, SUB_FROM) SINGLE(X, MUL) SINGLE(X, DIV) SINGLE(X, DIV_INTO)      \
    SINGLE(X, RATIO) SINGLE(X, MAX) SINGLE(X, MIN) SINGLE(X, EQUAL) SINGLE(X, LESS) SINGLE(X, KEEP_IF)       \
    SINGLE(X, KEEP_UNLESS) SINGLE(X, SQUARE) SINGLE(X, NEG) SINGLE(X, ABS) SINGLE(X, EXP)                    \
    SINGLE(X, TANH) SINGLE(X, SIGMOID) SINGLE(X, ERF) SINGLE(X, IS_ZERO) SINGLE(X, RECIPROCAL)               \
    SINGLE(X, LESS_EQUAL) SINGLE(X, ROUND) SINGLE(X, FLOOR) SINGLE(X, SQRT)                                  \
    X(SUM, NONE, NONE, NONE, NONE)                                                                           \
    X(LARGEST, NONE, NONE, NONE, NONE)                                                                       \
    X(SMALLEST, NONE, NONE, NONE, NONE)                                                                      \
    X(PRODUCT, NONE, NONE, NONE, NONE)                                                                       \
    X(STORE, NONE, NONE, NONE, NONE)
#define SINGLE(X, opcode) X(opcode, STORE, NONE, NONE, NONE)
#define SUPER_NAME(a, b, c, d, e) SUPER_##a##_##b##_##c##_##d##_##e,
typedef enum Superinstruction { SUPERINSTRUCTIONS(SUPER_NAME) SUPER_GENERIC, SUPER_TYPED } Superinstruction;
/* clang-format on */

/* Where the operand of one micro-op lies for the current tile. Its columns are dense, or it has only one. */
typedef struct Operand {
    float *data;
    int64_t row_stride;      /* in values, which may be wide */
    const MicroOp *micro_op; /* that it belongs to */
    bool per_row; /* it is one number a row; a reduction's is one vector of partial results a row */
    bool spilled; /* it holds only the current subtile */
    bool streams; /* it is stored past the caches */
    bool copied;  /* it is a dense copy of an access (tile_copy.h) */
} Operand;

/* The part of a tile that goes through all the superinstructions of a microprogram before the next part does.
 * It is so small that the spills stay in the first-level cache. */
typedef struct Subtile {
    int64_t row, rows, column, columns;
    /* Tiles that are needed later. While a superinstruction runs, it prefetches this same part of the first
     * of them. Generated code does so for all. */
    const Operand *prefetched;
    int prefetch_count;
    bool avoids_division; /* as its Loop does */
} Subtile;

typedef struct VectorLoops {
    int lanes;
    /* Each takes one operand for each of its micro-ops, the load's first. */
    void (*superinstructions[SUPER_TYPED])(const Operand *operands, const Subtile *subtile);
    void (*finish_streams)(void); /* before another thread may read what was streamed */
    /* The rest is for reductions. `start` fills partial results with the identity. `collapse` reduces each of
     * `count` vectors to one number. `accumulate` combines f32 partial results into f64 totals. */
    void (*start)(MicroOpcode opcode, float *partials, int64_t count);
    void (*collapse)(MicroOpcode opcode, float *to, const float *vectors, int64_t count, float divisor);
    void (*accumulate)(MicroOpcode opcode, double *totals, const float *partials, int64_t count);
} VectorLoops;

ISA_DECLARE(VectorLoops, vector_loops);

#endif
