/* Runs a chain of links over a tile, a block of up to eight vectors at a time. */
#include "runtime/tile/chain.h"
#include "runtime/tile/functions.h"

enum { BLOCK = 8 };

#define EACH(count) UNROLLED for (ptrdiff_t i = 0; i < (count); i++)

INLINE Vec truth(VecInt mask)
{
    return (Vec)(mask & (VecInt)vec_splat(1));
}

INLINE Vec binary(LinkOp op, Vec a, Vec b)
{
    switch (op) {
    case LINK_SUM:
    case LINK_ADD: return a + b;
    case LINK_SUB: return a - b;
    case LINK_SUB_FROM: return b - a;
    case LINK_PRODUCT:
    case LINK_MUL: return a * b;
    case LINK_DIV: return a / b;
    case LINK_DIV_INTO: return b / a;
    case LINK_LARGEST:
    case LINK_MAX: return vec_max(a, b);
    case LINK_SMALLEST:
    case LINK_MIN: return vec_min(a, b);
    case LINK_EQUAL: return truth(a == b);
    case LINK_LESS: return truth(a < b);
    case LINK_LESS_EQUAL: return truth(a <= b);
    case LINK_KEEP_IF: return (Vec)((VecInt)a & (b != 0));
    case LINK_KEEP_UNLESS: return (Vec)((VecInt)a & (b == 0));
    case LINK_MERGE: return (Vec)((VecInt)a | (VecInt)b);
    case LINK_POW: return LIBRARY_BINARY(pow, a, b);
    case LINK_REM: return each_lane_pair(fmodf, a, b);
    case LINK_ATAN2: return LIBRARY_BINARY(atan2, a, b);
    default: return b;
    }
}

INLINE Vec unary(LinkOp op, Vec a)
{
    switch (op) {
    case LINK_SQUARE: return a * a;
    case LINK_NEG: return -a;
    case LINK_ABS: return vec_abs(a);
    case LINK_SQRT: return vec_sqrt(a);
    case LINK_EXP: return vec_exp(a);
    case LINK_EXPM1: return LIBRARY_UNARY(expm1, a);
    case LINK_LOG: return LIBRARY_UNARY(log, a);
    case LINK_LOG1P: return each_lane(log1pf, a); /* SLEEF's overflows near the largest float */
    case LINK_TANH: return vec_tanh(a);
    case LINK_SIGMOID: return vec_sigmoid(a);
    case LINK_ERF: return vec_erf(a);
    case LINK_SIN: return LIBRARY_UNARY(sin, a);
    case LINK_COS: return LIBRARY_UNARY(cos, a);
    case LINK_FLOOR: return vec_floor(a);
    case LINK_ROUND: return vec_round(a);
    case LINK_TO_F16: return vec_from_f16(vec_to_f16(a));
    default: return vec_from_bf16(vec_to_bf16(a));
    }
}

/* `part` is the number of elements in a block that is less than a vector, and otherwise 0. */
INLINE Vec load(const float *from, int part)
{
    return part ? vec_load_part(from, part) : vec_load(from);
}

INLINE void store(float *to, Vec v, int part)
{
    if (part)
        vec_store_part(to, v, part);
    else
        vec_store(to, v);
}

INLINE Vec identity(LinkOp op)
{
    return vec_splat(reduction_identity(op));
}

/* The parts of a reduction are padded to whole vectors. */
INLINE void reduce(LinkOp op, bool per_row, const Vec *a, int count, float *b, int part)
{
    if (!per_row) {
        EACH(count) vec_store(b + i * VEC_LANES, binary(op, a[i], vec_load(b + i * VEC_LANES)));
        return;
    }
    Vec tree[BLOCK];
    EACH(count) tree[i] = part ? vec_select(vec_first_lanes(part), a[i], identity(op)) : a[i];
    EACH(count / 2) tree[i] = binary(op, tree[i], tree[i + count / 2]);
    EACH(count / 4) tree[i] = binary(op, tree[i], tree[i + count / 4]);
    EACH(count / 8) tree[i] = binary(op, tree[i], tree[i + count / 8]);
    vec_store(b, binary(op, tree[0], vec_load(b)));
}

#define LONG_UNARY(op)                                                                                       \
    case op:                                                                                                 \
        for (int i = 0; i < count; i++)                                                                      \
            a[i] = unary(op, a[i]);                                                                          \
        break

/* The links that are long or rare work on a copy in memory, which keeps the main loop small and its
 * accumulator in registers. */
__attribute__((noinline)) static void run_apart(int code, Vec *a, int count, float *b, int part)
{
    LinkOp op = (LinkOp)(code / 2);
    bool per_row = code % 2;
    switch (op) {
        LONG_UNARY(LINK_EXP);
        LONG_UNARY(LINK_TANH);
        LONG_UNARY(LINK_SIGMOID);
        LONG_UNARY(LINK_ERF);
    default:
        for (ptrdiff_t i = 0; i < count; i++) {
            if (link_reduces(op))
                reduce(op == LINK_PRODUCT ? LINK_PRODUCT : LINK_SMALLEST, per_row, a + i, 1,
                       per_row ? b : b + i * VEC_LANES, part);
            else if (op >= LINK_SQUARE)
                a[i] = unary(op, a[i]);
            else
                a[i] = binary(op, a[i], per_row ? vec_splat(*b) : load(b + i * VEC_LANES, part));
        }
    }
}

/* clang-format off */
#define BINARY(op)                                                                                           \
    case WIRE_CODE(op, false): EACH(count) a[i] = binary(op, a[i], load(b + i * VEC_LANES, part)); break;    \
    case WIRE_CODE(op, true): EACH(count) a[i] = binary(op, a[i], vec_splat(*b)); break
#define UNARY(op)                                                                                            \
    case WIRE_CODE(op, false): EACH(count) a[i] = unary(op, a[i]); break
#define REDUCTION(op)                                                                                        \
    case WIRE_CODE(op, false): reduce(op, false, a, count, b, part); break;                                  \
    case WIRE_CODE(op, true): reduce(op, true, a, count, b, part); break
/* clang-format on */

INLINE void run_block(const Wire *wire, int64_t row, int64_t column, int count, int part)
{
    Vec a[BLOCK] = {{0}};
    for (;; wire++) {
        float *b = wire->data + row * wire->row_stride + (column & wire->column_mask);
        switch (wire->code) {
            BINARY(LINK_LOAD);
            BINARY(LINK_ADD);
            BINARY(LINK_SUB);
            BINARY(LINK_SUB_FROM);
            BINARY(LINK_MUL);
            BINARY(LINK_DIV);
            BINARY(LINK_MAX);
            BINARY(LINK_MIN);
            BINARY(LINK_KEEP_IF);
            BINARY(LINK_KEEP_UNLESS);
            BINARY(LINK_MERGE);
            UNARY(LINK_SQUARE);
            UNARY(LINK_NEG);
            UNARY(LINK_ABS);
            REDUCTION(LINK_SUM);
            REDUCTION(LINK_LARGEST);
        case WIRE_CODE(LINK_STORE, false): EACH(count) store(b + i * VEC_LANES, a[i], part); break;
        case WIRE_CODE(LINK_END, false): return;
        default: {
            Vec copy[BLOCK];
            EACH(count) copy[i] = a[i];
            run_apart(wire->code, copy, count, b, part);
            EACH(count) a[i] = copy[i];
        }
        }
    }
}

__attribute__((noinline)) static void run_rest(const Wire *wires, int64_t row, int64_t column,
                                               int64_t columns)
{
    int64_t vectors = (columns - column) / VEC_LANES;
    if (vectors & 4)
        run_block(wires, row, column, 4, 0);
    if (vectors & 2)
        run_block(wires, row, column + (vectors & 4) * VEC_LANES, 2, 0);
    if (vectors & 1)
        run_block(wires, row, column + (vectors & 6) * VEC_LANES, 1, 0);
    int part = (int)(columns % VEC_LANES);
    if (part > 0)
        run_block(wires, row, columns - part, 1, part);
}

static void run_chain(const Wire *wires, int64_t rows, int64_t columns)
{
    const int64_t length = (int64_t)BLOCK * VEC_LANES;
    for (int64_t row = 0; row < rows; row++) {
        int64_t column = 0;
        for (; column + length <= columns; column += length)
            run_block(wires, row, column, BLOCK, 0);
        if (column < columns)
            run_rest(wires, row, column, columns);
    }
}

static void start(LinkOp op, float *parts, int64_t count)
{
    Vec first = identity(op);
    for (int64_t i = 0; i < count; i += VEC_LANES)
        vec_store(parts + i, first);
}

static void collapse(LinkOp op, float *to, const float *vectors, int64_t count, float divisor)
{
    for (int64_t i = 0; i < count; i++, vectors += VEC_LANES) {
        if (op == LINK_SUM) {
            to[i] = vec_sum(vec_load(vectors)) / divisor;
        } else {
            double result = vectors[0];
            for (int lane = 1; lane < VEC_LANES; lane++)
                result = reduction_combine(op, result, vectors[lane]);
            to[i] = (float)result;
        }
    }
}

static void accumulate(LinkOp op, double *totals, const float *parts, int64_t count)
{
    typedef float Narrow __attribute__((vector_size(2 * VEC_LANES)));
    typedef double Wide __attribute__((vector_size(4 * VEC_LANES)));
    int64_t i = 0;
    for (; op == LINK_SUM && i + VEC_LANES / 2 <= count; i += VEC_LANES / 2) {
        Narrow part;
        Wide total;
        memcpy(&part, parts + i, sizeof part);
        memcpy(&total, totals + i, sizeof total);
        total += __builtin_convertvector(part, Wide);
        memcpy(totals + i, &total, sizeof total);
    }
    for (; i < count; i++)
        totals[i] = reduction_combine(op, totals[i], parts[i]);
}

const TileKernels ISA_NAME(tile_kernels) = {VEC_LANES, run_chain, start, collapse, accumulate};
