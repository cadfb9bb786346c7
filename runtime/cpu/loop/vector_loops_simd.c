/* The superinstructions, all built from one template, DEFINE_SUPERINSTRUCTION. The meaning of each micro-op
 * is in `binary` and `unary`, or for the elementary functions of our own in `apply`. */
#include "runtime/cpu/loop/functions.h"
#include "runtime/cpu/loop/vector_loops.h"
#include "runtime/cpu/machine/conversions.h"
#include "runtime/kernel/blocks.h"

INLINE Vec truth(VecInt mask)
{
    return (Vec)(mask & (VecInt)vec_splat(1));
}

INLINE Vec binary(MicroOpcode opcode, Vec a, Vec b)
{
    switch (opcode) {
    case UOP_SUM:
    case UOP_ADD: return a + b;
    case UOP_SUB: return a - b;
    case UOP_SUB_FROM: return b - a;
    case UOP_PRODUCT:
    case UOP_MUL: return a * b;
    case UOP_RATIO:
    case UOP_DIV: return a / b;
    case UOP_DIV_INTO: return b / a;
    case UOP_LARGEST:
    case UOP_MAX: return vec_max(a, b);
    case UOP_SMALLEST:
    case UOP_MIN: return vec_min(a, b);
    case UOP_EQUAL: return truth(a == b);
    case UOP_LESS: return truth(a < b);
    case UOP_LESS_EQUAL: return truth(a <= b);
    case UOP_KEEP_IF: return (Vec)((VecInt)a & (b != 0));
    case UOP_KEEP_UNLESS: return (Vec)((VecInt)a & (b == 0));
    case UOP_MERGE: return (Vec)((VecInt)a | (VecInt)b);
    case UOP_POW: return LIBRARY_BINARY(pow, a, b);
    case UOP_REM: return each_lane_pair(fmodf, a, b);
    default: return LIBRARY_BINARY(atan2, a, b);
    }
}

INLINE Vec unary(MicroOpcode opcode, Vec a)
{
    switch (opcode) {
    case UOP_SQUARE: return a * a;
    case UOP_NEG: return -a;
    case UOP_ABS: return vec_abs(a);
    case UOP_IS_ZERO: return truth(a == 0);
    case UOP_RECIPROCAL: return 1 / a;
    case UOP_SQRT: return vec_sqrt(a);
    case UOP_ROOT: return vec_root(a);
    case UOP_INVERSE_ROOT: return 1 / vec_root(a);
    case UOP_EXPM1: return LIBRARY_UNARY(expm1, a);
    case UOP_LOG: return LIBRARY_UNARY(log, a);
    case UOP_LOG1P: return each_lane(log1pf, a); /* SLEEF's overflows near the largest float */
    case UOP_SIN: return LIBRARY_UNARY(sin, a);
    case UOP_COS: return LIBRARY_UNARY(cos, a);
    case UOP_FLOOR: return vec_floor(a);
    case UOP_ROUND: return vec_round(a);
    case UOP_TO_F16: return vec_from_f16(vec_to_f16(a));
    default: return vec_from_bf16(vec_to_bf16(a));
    }
}

/* At the end of a row, `tail` is the number of elements in a vector that is not full. Otherwise it is 0. */
INLINE Vec load(const float *from, int tail)
{
    return tail ? vec_load_part(from, tail) : vec_load(from);
}

INLINE void store(float *to, Vec v, int tail)
{
    if (tail)
        vec_store_part(to, v, tail);
    else
        vec_store(to, v);
}

INLINE void stream(float *to, Vec v)
{
#if defined(X86)
    X86(stream_ps)(to, v);
#else
    vec_store(to, v);
#endif
}

static void finish_streams(void)
{
#if defined(X86)
    _mm_sfence();
#endif
}

INLINE Vec identity(MicroOpcode opcode)
{
    return vec_splat(reduction_identity(opcode));
}

/* An operand in the current row. The compiler keeps its fields in registers. */
typedef struct RowCursor {
    float *data;
    int64_t row_stride;
    bool per_row;
    bool special;   /* of a store: it streams. Of a ratio: `value` is the reciprocal. Of a division: it is
                       moderate. */
    Vec value;      /* if it is per row: its number in every lane, or a reduction's partial results */
    Vec reciprocal; /* of a moderate divisor */
} RowCursor;

TEMPLATE RowCursor begin_subtile(MicroOpcode opcode, const Operand *operand, const Subtile *subtile)
{
    if (!uop_has_operand(opcode))
        return (RowCursor){0};
    if (operand->spilled)
        return (RowCursor){operand->data, .row_stride = subtile->columns};
    float *data =
        operand->data + subtile->row * operand->row_stride + (operand->per_row ? 0 : subtile->column);
    return (RowCursor){data, operand->row_stride, operand->per_row, .special = operand->streams};
}

TEMPLATE void begin_row(MicroOpcode opcode, RowCursor *b, const Subtile *subtile)
{
    if (opcode == UOP_STORE || !uop_has_operand(opcode) || !b->per_row)
        return;
    b->value = uop_reduces(opcode) ? vec_load(b->data) : vec_splat(*b->data);
    if (opcode == UOP_DIV && VEC_LANES == 16 && subtile->avoids_division) {
        b->special = fabsf(*b->data) > 0x1p-30F && fabsf(*b->data) < 0x1p30F;
        b->reciprocal = vec_splat(1 / *b->data);
    }
    if (opcode == UOP_RATIO) {
        b->special = fabsf(*b->data) > 0x1p-100F && fabsf(*b->data) < 0x1p100F;
        b->value = b->special ? vec_splat(1 / *b->data) : b->value;
    }
}

TEMPLATE void end_row(MicroOpcode opcode, RowCursor *b)
{
    if (uop_reduces(opcode) && b->per_row)
        vec_store(b->data, b->value);
    if (uop_has_operand(opcode))
        b->data += b->row_stride;
}

INLINE Vec reduce_vectors(MicroOpcode opcode, const Vec *a, int count, int tail)
{
    Vec tree[UNROLL];
    EACH(count) tree[i] = tail ? vec_select(vec_first_lanes(tail), a[i], identity(opcode)) : a[i];
    EACH(count / 2) tree[i] = binary(opcode, tree[i], tree[i + count / 2]);
    EACH(count / 4) tree[i] = binary(opcode, tree[i], tree[i + count / 4]);
    return tree[0];
}

INLINE void reduce_into(MicroOpcode opcode, float *partials, Vec a)
{
    vec_store(partials, binary(opcode, a, vec_load(partials)));
}

/* Applies one micro-op to `count` vectors of the accumulator. The tests on `b` come out the same all along a
 * row, so they cost little, and save a copy of the loop for each mix of operands. The partial results of a
 * reduction are padded to whole vectors. */
TEMPLATE void apply(MicroOpcode opcode, Vec *a, RowCursor *b, int64_t column, int count, int tail)
{
    if (opcode == UOP_NONE)
        return;
    if (opcode == UOP_EXP) {
        unrolled_exp(a, count);
    } else if (opcode == UOP_SIGMOID) {
        unrolled_sigmoid(a, count);
    } else if (opcode == UOP_TANH) {
        unrolled_saturating(a, count, &TANH_FIT);
    } else if (opcode == UOP_ERF) {
        unrolled_saturating(a, count, &ERF_FIT);
    } else if (!uop_has_operand(opcode)) {
        EACH(count) a[i] = unary(opcode, a[i]);
    } else if (opcode == UOP_STORE) {
        if (b->special && !tail)
            EACH(count) stream(b->data + column + i * VEC_LANES, a[i]);
        else
            EACH(count) store(b->data + column + i * VEC_LANES, a[i], tail);
    } else if (uop_reduces(opcode)) {
        if (b->per_row)
            b->value = binary(opcode, reduce_vectors(opcode, a, count, tail), b->value);
        else
            EACH(count) reduce_into(opcode, b->data + column + i * VEC_LANES, a[i]);
    } else if (opcode == UOP_LOAD) {
        if (b->per_row)
            EACH(count) a[i] = b->value;
        else
            EACH(count) a[i] = load(b->data + column + i * VEC_LANES, tail);
    } else if (!b->per_row) {
        EACH(count) a[i] = binary(opcode, a[i], load(b->data + column + i * VEC_LANES, tail));
    } else if (opcode == UOP_RATIO && b->special) {
        EACH(count) a[i] *= b->value;
    } else if (opcode == UOP_DIV && VEC_LANES == 16 && count > 1 && b->special) {
        unrolled_divide(a, b->value, b->reciprocal, count);
    } else {
        EACH(count) a[i] = binary(opcode, a[i], b->value);
    }
}

/* One function for each opcode that SUPERINSTRUCTIONS uses, so that the compiler picks its case from `apply`
 * once and not at every use. */
/* clang-format off */
#define DEFINE_APPLY(opcode)                                                                                 \
    INLINE void apply_##opcode(Vec *a, RowCursor *b, int64_t column, int count, int tail)                    \
    {                                                                                                        \
        apply(UOP_##opcode, a, b, column, count, tail);                                                      \
    }
#define INLINED_OPCODES(X)                                                                                   \
    X(LOAD) X(STORE) X(SUM) X(PRODUCT) X(LARGEST) X(SMALLEST) X(ADD) X(SUB) X(SUB_FROM) X(MUL) X(DIV)        \
    X(DIV_INTO) X(RATIO) X(MAX) X(MIN) X(EQUAL) X(LESS) X(KEEP_IF) X(KEEP_UNLESS) X(MERGE) X(SQUARE) X(NEG)  \
    X(ABS) X(INVERSE_ROOT) X(EXP) X(TANH) X(SIGMOID) X(ERF) X(IS_ZERO) X(RECIPROCAL) X(NONE)  \
    X(LESS_EQUAL) X(ROUND) X(FLOOR) X(SQRT)
INLINED_OPCODES(DEFINE_APPLY)
/* clang-format on */

INLINE RowCursor begin_prefetch(const Subtile *subtile)
{
    return subtile->prefetch_count ? begin_subtile(UOP_LOAD, subtile->prefetched, subtile) : (RowCursor){0};
}

INLINE void prefetch(const RowCursor *ahead, int64_t row, int64_t column)
{
    if (ahead->data)
        EACH(UNROLL * VEC_LANES / LINE_FLOATS)
    __builtin_prefetch(ahead->data + row * ahead->row_stride + column + i * LINE_FLOATS, 0, 2);
}

/* Streamed vectors must be aligned, so the elements before the first aligned one are peeled off the row. */
TEMPLATE int64_t peeled_count(MicroOpcode opcode, const RowCursor *b)
{
    return opcode == UOP_STORE && b->special ? (int64_t)(-(uintptr_t)b->data / sizeof(float) % VEC_LANES) : 0;
}

#define BEGIN_SUBTILE(opcode, i) RowCursor cursor##i = begin_subtile(UOP_##opcode, &operands[i], subtile);
#define BEGIN_ROW(opcode, i)                                                                                 \
    begin_row(UOP_##opcode, &cursor##i, subtile);                                                            \
    peeled += peeled_count(UOP_##opcode, &cursor##i);
#define END_ROW(opcode, i) end_row(UOP_##opcode, &cursor##i);
#define APPLY(opcode, i) apply_##opcode(accumulator, &cursor##i, column, count, tail);
#define FOR_MICRO_OPS(X, a, b, c, d, e) X(LOAD, 0) X(a, 1) X(b, 2) X(c, 3) X(d, 4) X(e, 5)
#define RUN_VECTORS(vectors, elements, ...)                                                                  \
    {                                                                                                        \
        const int count = (vectors), tail = (elements);                                                      \
        Vec accumulator[UNROLL];                                                                             \
        FOR_MICRO_OPS(APPLY, __VA_ARGS__)                                                                    \
        column += tail ? tail : count * VEC_LANES;                                                           \
    }

/* A row goes UNROLL vectors at a time, then in single vectors, and then in one that is not full. */
#define DEFINE_SUPERINSTRUCTION(a, b, c, d, e)                                                               \
    static void run_##a##_##b##_##c##_##d##_##e(const Operand *operands, const Subtile *subtile)             \
    {                                                                                                        \
        const int64_t rows = subtile->rows, columns = subtile->columns;                                      \
        const RowCursor ahead = begin_prefetch(subtile);                                                     \
        FOR_MICRO_OPS(BEGIN_SUBTILE, a, b, c, d, e)                                                          \
        for (int64_t row = 0; row < rows; row++) {                                                           \
            int64_t column = 0, peeled = 0;                                                                  \
            FOR_MICRO_OPS(BEGIN_ROW, a, b, c, d, e)                                                          \
            for (int64_t end = peeled && peeled < columns ? peeled : columns; column < columns;              \
                 end = columns) {                                                                            \
                while (end - column >= (int64_t)UNROLL * VEC_LANES) {                                        \
                    prefetch(&ahead, row, column);                                                           \
                    RUN_VECTORS(UNROLL, 0, a, b, c, d, e)                                                    \
                }                                                                                            \
                while (end - column >= VEC_LANES)                                                            \
                    RUN_VECTORS(1, 0, a, b, c, d, e)                                                         \
                int rest = (int)(end - column);                                                              \
                if (rest > 0)                                                                                \
                    RUN_VECTORS(1, rest, a, b, c, d, e)                                                      \
            }                                                                                                \
            FOR_MICRO_OPS(END_ROW, a, b, c, d, e)                                                            \
        }                                                                                                    \
    }
#define LIST_SUPERINSTRUCTION(a, b, c, d, e) run_##a##_##b##_##c##_##d##_##e,

SUPERINSTRUCTIONS(DEFINE_SUPERINSTRUCTION)

__attribute__((noinline)) static Vec apply_any(MicroOpcode opcode, Vec a, Vec b)
{
    return uop_has_operand(opcode) ? binary(opcode, a, b) : unary(opcode, a);
}

/* SUPER_GENERIC: a load, any one micro-op, and a store. */
static void run_generic(const Operand *operands, const Subtile *subtile)
{
    MicroOpcode opcode = operands[1].micro_op->opcode;
    RowCursor a = begin_subtile(UOP_LOAD, &operands[0], subtile),
              result = begin_subtile(UOP_STORE, &operands[2], subtile);
    RowCursor b = uop_has_operand(opcode) ? begin_subtile(opcode, &operands[1], subtile) : a;
    for (int64_t row = 0; row < subtile->rows; row++) {
        const float *x = a.data + row * a.row_stride, *y = b.data + row * b.row_stride;
        for (int64_t column = 0; column < subtile->columns; column += VEC_LANES) {
            int tail = subtile->columns - column < VEC_LANES ? (int)(subtile->columns - column) : 0;
            Vec v = apply_any(opcode, a.per_row ? vec_splat(*x) : load(x + column, tail),
                              b.per_row ? vec_splat(*y) : load(y + column, tail));
            store(result.data + row * result.row_stride + column, v, tail);
        }
    }
}

static void start(MicroOpcode opcode, float *partials, int64_t count)
{
    Vec first = identity(opcode);
    for (int64_t i = 0; i < count; i += VEC_LANES)
        vec_store(partials + i, first);
}

/* Each round combines every lane with the one at half the last distance. */
INLINE float collapse_one(MicroOpcode opcode, Vec v)
{
#if VEC_LANES == 16
    v = binary(opcode, v, VEC_SWAP(v, 8));
#endif
#if VEC_LANES >= 8
    v = binary(opcode, v, VEC_SWAP(v, 4));
#endif
    v = binary(opcode, v, VEC_SWAP(v, 2));
    return binary(opcode, v, VEC_SWAP(v, 1))[0];
}

/* One such round for two vectors at once. Each holds runs of 2 * `half` lanes, and the result holds all of
 * their runs at half the length. */
#define LOWER_LANE(lane, half) ((lane) / (half)*2 * (half) + (lane) % (half))
#define LOWER_LANES(first, half)                                                                             \
    LOWER_LANE(first, half), LOWER_LANE((first) + 1, half), LOWER_LANE((first) + 2, half),                   \
        LOWER_LANE((first) + 3, half)
#define UPPER_LANES(first, half)                                                                             \
    LOWER_LANE(first, half) + (half), LOWER_LANE((first) + 1, half) + (half),                                \
        LOWER_LANE((first) + 2, half) + (half), LOWER_LANE((first) + 3, half) + (half)
#define HALVE_RUNS(v, half)                                                                                  \
    EACH(half)                                                                                               \
    (v)[i] =                                                                                                 \
        binary(opcode, __builtin_shufflevector((v)[2 * i], (v)[2 * i + 1], EACH_QUAD(LOWER_LANES, half)),    \
               __builtin_shufflevector((v)[2 * i], (v)[2 * i + 1], EACH_QUAD(UPPER_LANES, half)))

/* `collapse_one` of VEC_LANES vectors, with the same results. */
INLINE Vec collapse_square(MicroOpcode opcode, const float *vectors)
{
    Vec v[VEC_LANES];
    EACH(VEC_LANES) v[i] = vec_load(vectors + i * VEC_LANES);
#if VEC_LANES == 16
    HALVE_RUNS(v, 8);
#endif
#if VEC_LANES >= 8
    HALVE_RUNS(v, 4);
#endif
    HALVE_RUNS(v, 2);
    HALVE_RUNS(v, 1);
    return v[0];
}

INLINE void collapse_each(MicroOpcode opcode, float *to, const float *vectors, int64_t count, float divisor)
{
    int64_t i = 0;
    for (; i + VEC_LANES <= count; i += VEC_LANES)
        vec_store(to + i, collapse_square(opcode, vectors + i * VEC_LANES) / divisor);
    for (; i < count; i++)
        to[i] = collapse_one(opcode, vec_load(vectors + i * VEC_LANES)) / divisor;
}

static void collapse(MicroOpcode opcode, float *to, const float *vectors, int64_t count, float divisor)
{
    switch (opcode) {
    case UOP_SUM: collapse_each(UOP_SUM, to, vectors, count, divisor); break;
    case UOP_PRODUCT: collapse_each(UOP_PRODUCT, to, vectors, count, 1); break;
    case UOP_LARGEST: collapse_each(UOP_LARGEST, to, vectors, count, 1); break;
    default: collapse_each(UOP_SMALLEST, to, vectors, count, 1);
    }
}

static void accumulate(MicroOpcode opcode, double *totals, const float *partials, int64_t count)
{
    typedef float Narrow __attribute__((vector_size(2 * VEC_LANES)));
    typedef double Wide __attribute__((vector_size(4 * VEC_LANES)));
    int64_t i = 0;
    for (; opcode == UOP_SUM && i + VEC_LANES / 2 <= count; i += VEC_LANES / 2) {
        Narrow partial;
        Wide total;
        memcpy(&partial, partials + i, sizeof partial);
        memcpy(&total, totals + i, sizeof total);
        total += __builtin_convertvector(partial, Wide);
        memcpy(totals + i, &total, sizeof total);
    }
    for (; i < count; i++)
        totals[i] = reduction_combine(opcode, totals[i], partials[i]);
}

const VectorLoops ISA_NAME(vector_loops) = {
    VEC_LANES, {SUPERINSTRUCTIONS(LIST_SUPERINSTRUCTION) run_generic}, finish_streams, start, collapse,
    accumulate};
