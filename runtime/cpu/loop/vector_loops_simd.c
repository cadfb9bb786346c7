/* The vector loops of the segments, all built from one template. */
#include "runtime/cpu/loop/vector_loops.h"
#include "runtime/cpu/loop/conversions.h"
#include "runtime/cpu/loop/functions.h"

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
    case LINK_RATIO:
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
    default: return LIBRARY_BINARY(atan2, a, b);
    }
}

INLINE Vec unary(LinkOp op, Vec a)
{
    switch (op) {
    case LINK_SQUARE: return a * a;
    case LINK_NEG: return -a;
    case LINK_ABS: return vec_abs(a);
    case LINK_IS_ZERO: return truth(a == 0);
    case LINK_RECIPROCAL: return 1 / a;
    case LINK_SQRT: return vec_sqrt(a);
    case LINK_ROOT: return vec_root(a);
    case LINK_INVERSE_ROOT: return 1 / vec_root(a);
    case LINK_EXPM1: return LIBRARY_UNARY(expm1, a);
    case LINK_LOG: return LIBRARY_UNARY(log, a);
    case LINK_LOG1P: return each_lane(log1pf, a); /* SLEEF's overflows near the largest float */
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

INLINE Vec identity(LinkOp op)
{
    return vec_splat(reduction_identity(op));
}

/* An operand in the current row. */
typedef struct Operand {
    float *data;
    int64_t row_stride;
    bool per_row, special; /* special: a store streams; a ratio multiplies by the reciprocal */
    Vec value;             /* if it is per row: its number, or a reduction's result so far */
} Operand;

INLINE bool has_operand(LinkOp op)
{
    return op < LINK_SQUARE;
}

TEMPLATE Operand begin_strip(LinkOp op, const Wire *wire, const Strip *strip)
{
    if (!has_operand(op))
        return (Operand){0};
    if (wire->local)
        return (Operand){wire->data, strip->columns, false, false, {0}};
    float *data = wire->data + strip->row * wire->row_stride + (wire->per_row ? 0 : strip->column);
    return (Operand){data, wire->row_stride, wire->per_row, wire->streams, {0}};
}

TEMPLATE void begin_row(LinkOp op, Operand *b)
{
    if (op == LINK_STORE || !has_operand(op) || !b->per_row)
        return;
    b->value = link_reduces(op) ? vec_load(b->data) : vec_splat(*b->data);
    if (op == LINK_RATIO) {
        b->special = fabsf(*b->data) > 0x1p-100F && fabsf(*b->data) < 0x1p100F;
        b->value = b->special ? vec_splat(1 / *b->data) : b->value;
    }
}

TEMPLATE void end_row(LinkOp op, Operand *b)
{
    if (link_reduces(op) && b->per_row)
        vec_store(b->data, b->value);
    if (has_operand(op))
        b->data += b->row_stride;
}

INLINE Vec reduce_block(LinkOp op, const Vec *a, int count, int part)
{
    Vec tree[BLOCK];
    EACH(count) tree[i] = part ? vec_select(vec_first_lanes(part), a[i], identity(op)) : a[i];
    EACH(count / 2) tree[i] = binary(op, tree[i], tree[i + count / 2]);
    EACH(count / 4) tree[i] = binary(op, tree[i], tree[i + count / 4]);
    return tree[0];
}

INLINE void reduce_into(LinkOp op, float *parts, Vec a)
{
    vec_store(parts, binary(op, a, vec_load(parts)));
}

/* The tests on `b` come out the same all along a row, so they cost little and save a copy of the loop for
 * each mix of operands. The parts of a reduction are padded to whole vectors. */
TEMPLATE void apply(LinkOp op, Vec *a, Operand *b, int64_t column, int count, int part)
{
    if (op == LINK_END)
        return;
    if (op == LINK_EXP) {
        block_exp(a, count);
    } else if (op == LINK_SIGMOID) {
        block_sigmoid(a, count);
    } else if (op == LINK_TANH) {
        block_tanh(a, count);
    } else if (op == LINK_ERF) {
        block_erf(a, count);
    } else if (!has_operand(op)) {
        EACH(count) a[i] = unary(op, a[i]);
    } else if (op == LINK_STORE) {
        if (b->special && !part)
            EACH(count) stream(b->data + column + i * VEC_LANES, a[i]);
        else
            EACH(count) store(b->data + column + i * VEC_LANES, a[i], part);
    } else if (link_reduces(op)) {
        if (b->per_row)
            b->value = binary(op, reduce_block(op, a, count, part), b->value);
        else
            EACH(count) reduce_into(op, b->data + column + i * VEC_LANES, a[i]);
    } else if (op == LINK_LOAD) {
        if (b->per_row)
            EACH(count) a[i] = b->value;
        else
            EACH(count) a[i] = load(b->data + column + i * VEC_LANES, part);
    } else if (!b->per_row) {
        EACH(count) a[i] = binary(op, a[i], load(b->data + column + i * VEC_LANES, part));
    } else if (op == LINK_RATIO && b->special) {
        EACH(count) a[i] *= b->value;
    } else {
        EACH(count) a[i] = binary(op, a[i], b->value);
    }
}

/* One function for each link, so that the compiler picks its case from `apply` once and not at every use. */
/* clang-format off */
#define DEFINE_LINK(op)                                                                                      \
    INLINE void apply_##op(Vec *a, Operand *b, int64_t column, int count, int part)                          \
    {                                                                                                        \
        apply(LINK_##op, a, b, column, count, part);                                                         \
    }
#define SEGMENT_LINKS(X)                                                                                     \
    X(LOAD) X(STORE) X(SUM) X(PRODUCT) X(LARGEST) X(SMALLEST) X(ADD) X(SUB) X(SUB_FROM) X(MUL) X(DIV)        \
    X(DIV_INTO) X(RATIO) X(MAX) X(MIN) X(EQUAL) X(LESS) X(KEEP_IF) X(KEEP_UNLESS) X(MERGE) X(SQUARE) X(NEG)  \
    X(ABS) X(INVERSE_ROOT) X(EXP) X(TANH) X(SIGMOID) X(ERF) X(IS_ZERO) X(RECIPROCAL) X(END)
SEGMENT_LINKS(DEFINE_LINK)
/* clang-format on */

INLINE void fetch_ahead(const float *from, int64_t ahead)
{
    if (ahead)
        EACH(BLOCK * VEC_LANES / LINE_FLOATS) __builtin_prefetch(from + ahead + i * LINE_FLOATS, 0, 2);
}

/* Streamed vectors must be aligned, so such a row starts with the elements before the first that is. */
TEMPLATE int64_t unaligned_head(LinkOp op, const Operand *b)
{
    return op == LINK_STORE && b->special ? (int64_t)(-(uintptr_t)b->data / sizeof(float) % VEC_LANES) : 0;
}

#define BEGIN_STRIP(op, i) Operand operand##i = begin_strip(LINK_##op, &wires[i], strip);
#define BEGIN_ROW(op, i)                                                                                     \
    begin_row(LINK_##op, &operand##i);                                                                       \
    head += unaligned_head(LINK_##op, &operand##i);
#define END_ROW(op, i) end_row(LINK_##op, &operand##i);
#define APPLY(op, i) apply_##op(accumulator, &operand##i, column, count, part);
#define FOR_LINKS(X, a, b, c, d, e) X(LOAD, 0) X(a, 1) X(b, 2) X(c, 3) X(d, 4) X(e, 5)
#define RUN_BLOCK(vectors, elements, ...)                                                                    \
    {                                                                                                        \
        const int count = (vectors), part = (elements);                                                      \
        Vec accumulator[BLOCK];                                                                              \
        FOR_LINKS(APPLY, __VA_ARGS__)                                                                        \
        column += part ? part : count * VEC_LANES;                                                           \
    }

/* A row goes in blocks, and its ends in single vectors. */
#define DEFINE_SEGMENT(a, b, c, d, e)                                                                        \
    static void run_##a##_##b##_##c##_##d##_##e(const Wire *wires, const Strip *strip)                       \
    {                                                                                                        \
        const int64_t columns = strip->columns, ahead = wires->ahead;                                        \
        FOR_LINKS(BEGIN_STRIP, a, b, c, d, e)                                                                \
        for (int64_t rows = strip->rows; rows > 0; rows--) {                                                 \
            int64_t column = 0, head = 0;                                                                    \
            FOR_LINKS(BEGIN_ROW, a, b, c, d, e)                                                              \
            for (int64_t end = head && head < columns ? head : columns; column < columns; end = columns) {   \
                while (end - column >= (int64_t)BLOCK * VEC_LANES) {                                         \
                    fetch_ahead(operand0.data + column, ahead);                                              \
                    RUN_BLOCK(BLOCK, 0, a, b, c, d, e)                                                       \
                }                                                                                            \
                while (end - column >= VEC_LANES)                                                            \
                    RUN_BLOCK(1, 0, a, b, c, d, e)                                                           \
                int rest = (int)(end - column);                                                              \
                if (rest > 0)                                                                                \
                    RUN_BLOCK(1, rest, a, b, c, d, e)                                                        \
            }                                                                                                \
            FOR_LINKS(END_ROW, a, b, c, d, e)                                                                \
        }                                                                                                    \
    }
#define LIST_SEGMENT(a, b, c, d, e) run_##a##_##b##_##c##_##d##_##e,

SEGMENTS(DEFINE_SEGMENT)

__attribute__((noinline)) static Vec apply_any(LinkOp op, Vec a, Vec b)
{
    return has_operand(op) ? binary(op, a, b) : unary(op, a);
}

/* A load, any one link, and a store. */
static void run_other(const Wire *wires, const Strip *strip)
{
    LinkOp op = wires[1].op;
    Operand a = begin_strip(LINK_LOAD, &wires[0], strip), result = begin_strip(LINK_STORE, &wires[2], strip);
    Operand b = has_operand(op) ? begin_strip(op, &wires[1], strip) : a;
    for (int64_t row = 0; row < strip->rows; row++) {
        const float *x = a.data + row * a.row_stride, *y = b.data + row * b.row_stride;
        for (int64_t column = 0; column < strip->columns; column += VEC_LANES) {
            int part = strip->columns - column < VEC_LANES ? (int)(strip->columns - column) : 0;
            Vec v = apply_any(op, a.per_row ? vec_splat(*x) : load(x + column, part),
                              b.per_row ? vec_splat(*y) : load(y + column, part));
            store(result.data + row * result.row_stride + column, v, part);
        }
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

const TileKernels ISA_NAME(tile_kernels) = {
    VEC_LANES, {SEGMENTS(LIST_SEGMENT) run_other}, finish_streams, start, collapse, accumulate};
