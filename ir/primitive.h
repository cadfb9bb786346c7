/* The primitives: all that an engine has to run, and all that needs a derivative.
 *
 * On a built node the attributes are normalised: all are filled in, axes count from 0, a reduction's axes
 * are sorted and distinct, and a reshape has no -1. Operands have one element type unless said otherwise.
 * Integers wrap. An op on f16 or bf16 computes in f32 or wider and rounds its result. */
#ifndef DIMC_IR_PRIMITIVE_H
#define DIMC_IR_PRIMITIVE_H

#include <stdbool.h>

typedef enum Primitive {
    PRIM_NONE,
    PRIM_INPUT,
    PRIM_CONST, /* its content is its result's `known` */
    PRIM_IOTA,  /* {size}: 0, 1, ... as i64[size] */
    /* {stream, seed}: 64 random bits as i64[], new each time that the node runs. It is the only op whose
     * result does not follow from its operands; decomp/random.c makes tensors of random numbers from it. */
    PRIM_RANDOM_KEY,

    /* Pointwise, with NumPy's broadcasting. */
    PRIM_NEG,
    PRIM_ABS,
    PRIM_EXP, /* from here to PRIM_ROUND: floats only */
    PRIM_EXPM1,
    PRIM_LOG,
    PRIM_LOG1P,
    PRIM_SQRT,
    PRIM_TANH,
    PRIM_SIGMOID,
    PRIM_ERF,
    PRIM_SIN,
    PRIM_COS,
    PRIM_FLOOR,
    PRIM_ROUND, /* halves to even */
    PRIM_NOT,   /* "logical_not"; bitwise on integers, as are "logical_and", "logical_or" and "logical_xor" */
    PRIM_CAST,  /* {to}: as scalar_cast */
    PRIM_BITCAST, /* {to}, of the same size */
    PRIM_ADD,
    PRIM_SUB,
    PRIM_MUL,
    PRIM_DIV,     /* integers truncate; x / 0 is 0, and INT_MIN / -1 wraps */
    PRIM_REM,     /* with the sign of the dividend; for integers x rem 0 is x */
    PRIM_POW,     /* for integers, a negative exponent gives 1 / a^-b by the rule of PRIM_DIV */
    PRIM_MAXIMUM, /* NaN wins, here and in every other maximum and minimum */
    PRIM_MINIMUM,
    PRIM_ATAN2,
    PRIM_AND,
    PRIM_OR,
    PRIM_XOR,
    PRIM_SHIFT_LEFT, /* a count that is negative or too large shifts everything out */
    PRIM_SHIFT_RIGHT,
    PRIM_EQUAL, /* the comparisons give bool */
    PRIM_LESS,
    PRIM_LESS_EQUAL,
    PRIM_WHERE, /* (condition, a, b) */

    /* Reductions, {axes, keepdim}. Over no elements: 0, 0, 1, scalar_lowest, scalar_highest. */
    PRIM_SUM,
    PRIM_MEAN,
    PRIM_PROD,
    PRIM_REDUCE_MAX,
    PRIM_REDUCE_MIN,

    /* Along one axis. */
    PRIM_ARGMAX,  /* {axis}: i64 without that axis; the first of equals */
    PRIM_ARGSORT, /* {axis, descending}: i64; stable, and NaN is largest */
    PRIM_CUMSUM,  /* {axis}: inclusive */
    PRIM_CUMPROD,

    /* Moving elements. */
    PRIM_RESHAPE,   /* {shape} */
    PRIM_TRANSPOSE, /* {perm} */
    PRIM_EXPAND,    /* {shape}: broadcasts x to exactly that shape */
    PRIM_SLICE,     /* {axes, starts, ends, steps}: see slice_windows in ir/slice.h */
    PRIM_CONCAT,    /* {axis} */
    PRIM_PAD,       /* (x, scalar fill) {low, high, interior}, one an axis; low and high may be negative */

    /* Indices are of any integer type. A negative one wraps once, and one out of range is an error. */
    PRIM_GATHER,    /* (x, index) {axis}: x.shape[:axis] + index.shape + x.shape[axis + 1:] */
    PRIM_GATHER_ND, /* (x, index) {batch_dims} */
    /* (x, index, updates) {reduction: "none", "add", "mul", "max", "min"}, applied in row-major order */
    PRIM_SCATTER_ND,

    PRIM_MATMUL, /* as NumPy, vectors and broadcast batches included */
    /* (x[N, C, ...], w[M, C / groups, ...]) {groups, and one a spatial axis: strides, dilations,
     * input_dilations, low, high}. x is dilated, then padded with zeros; low and high may be negative. */
    PRIM_CONV,
    /* (x[N, C, ...]) {one a spatial axis: window, strides, dilations, low, high}. Padding is left out. */
    PRIM_WINDOW_MAX,
    PRIM_WINDOW_SUM,

    /* Each defines one data-dependent symbol. */
    PRIM_NONZERO, /* i64[rank, d] */
    /* (n), one integer from 0 up: bool[d, 0] with d = n, which turns a value into a size */
    PRIM_EXTENT,
    /* (SuppressOperand) {centred, inclusive, decay}: i64[d, 3], from non-maximum suppression */
    PRIM_SUPPRESS_BOXES,

    /* Control flow, with any number of results: see ir/control.h. */
    PRIM_IF,
    PRIM_LOOP,

    PRIM_COUNT
} Primitive;

typedef enum SuppressOperand {
    SUPPRESS_BOXES,
    SUPPRESS_SCORES,
    SUPPRESS_LIMIT,
    SUPPRESS_MOST_OVERLAP,
    SUPPRESS_LEAST_SCORE
} SuppressOperand;

static inline bool primitive_is_pointwise(Primitive primitive)
{
    return primitive >= PRIM_NEG && primitive <= PRIM_WHERE;
}

/* Each element of the result is one element of the only operand. */
static inline bool primitive_is_view(Primitive primitive)
{
    return primitive >= PRIM_RESHAPE && primitive <= PRIM_SLICE;
}

/* Each element of the result is one element of an operand. */
static inline bool primitive_only_moves(Primitive primitive)
{
    return primitive >= PRIM_RESHAPE && primitive <= PRIM_GATHER_ND;
}

static inline bool primitive_is_control(Primitive primitive)
{
    return primitive == PRIM_IF || primitive == PRIM_LOOP;
}

static inline bool primitive_is_reduction(Primitive primitive)
{
    return primitive >= PRIM_SUM && primitive <= PRIM_REDUCE_MIN;
}

#endif
