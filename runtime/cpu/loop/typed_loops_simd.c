/* A vector here holds WORDS wide values, or as many f32 in its lower half. The common ops are vector code,
 * and each has a loop of its own. The others go lane by lane through the reference engine's definitions. */
#include "runtime/cpu/loop/typed_loops.h"

#include "base/env.h"
#include "runtime/cpu/loop/functions.h"
#include "runtime/reference/element.h"
#include "runtime/reference/integers.h"

#if defined(X86)
#include <sleef.h>
#endif

enum { WORDS = VEC_LANES / 2 };

typedef int64_t Words __attribute__((vector_size(sizeof(Vec))));
typedef uint64_t Bits __attribute__((vector_size(sizeof(Vec))));
typedef double Doubles __attribute__((vector_size(sizeof(Vec))));
typedef float Floats __attribute__((vector_size(sizeof(Vec) / 2)));
typedef int32_t FloatBits __attribute__((vector_size(sizeof(Vec) / 2)));

#if VEC_LANES == 16
#define LOWER_HALF 0, 1, 2, 3, 4, 5, 6, 7
#define LIBRARY(name, ...) (Words) Sleef_##name##d8_u10avx512f(__VA_ARGS__)
#elif VEC_LANES == 8
#define LOWER_HALF 0, 1, 2, 3
#define LIBRARY(name, ...) (Words) Sleef_##name##d4_u10avx2(__VA_ARGS__)
#else
#define LOWER_HALF 0, 1
#endif

INLINE Floats floats_in(Words v)
{
    return __builtin_shufflevector((Vec)v, (Vec)v, LOWER_HALF);
}

INLINE Words holding(Floats floats)
{
    return (Words)__builtin_shufflevector(floats, floats, LOWER_HALF, LOWER_HALF);
}

INLINE Words choose(Words mask, Words yes, Words no)
{
    return (mask & yes) | (~mask & no);
}

INLINE Words truth(Words mask)
{
    return holding((Floats)(__builtin_convertvector(mask, FloatBits) & (FloatBits)(1 - (Floats){0})));
}

/* Any op, from its definition. */
__attribute__((noinline)) static Words by_lanes(Typing typing, bool is_binary, Words a, Words b)
{
    Words words = {0};
    Floats floats = {0};
    for (int i = 0; i < WORDS; i++) {
        Scalar x = typing.from == F32 ? (Scalar){.f = floats_in(a)[i]} : (Scalar){.i = a[i]};
        Scalar y = typing.primitive == PRIM_CAST ? scalar_cast(x, typing.from, typing.to)
                   : is_binary ? element_binary(typing.primitive, typing.from, x, (Scalar){.i = b[i]})
                               : element_unary(typing.primitive, typing.from, x);
        words[i] = y.i;
        floats[i] = typing.primitive == PRIM_CAST && dtype_is_float(typing.to) ? (float)y.f : (float)y.i;
    }
    return typed_result_is_wide(typing) ? words : holding(floats);
}

/* What the vector code of a cast to an integer type needs to know of that type. */
typedef struct IntegerRange {
    Doubles low, high; /* `high` is the largest double that the type holds */
    int64_t highest;
    int spare_bits; /* of 64 */
} IntegerRange;

static IntegerRange range_of(DType dtype)
{
    int64_t highest = scalar_highest(dtype).i;
    double high = dtype == I64 ? 0x1p63 - 1024 : (double)highest;
    return (IntegerRange){(double)scalar_lowest(dtype).i - (Doubles){0}, high - (Doubles){0}, highest,
                          64 - dtype_bits(dtype)};
}

/* Truncates and saturates, and NaN gives 0. */
INLINE Words saturated(Doubles x, const IntegerRange *range)
{
    Words inside = choose(x >= range->low, (Words)x, (x < range->low) & (Words)range->low);
    Words too_large = x > range->high;
    Words whole = __builtin_convertvector((Doubles)(inside & ~too_large), Words);
    return whole | (too_large & range->highest);
}

INLINE Words cast(Typing typing, const IntegerRange *range, Words a)
{
    DType from = typing.from, to = typing.to;
    Doubles x = from == F32 ? __builtin_convertvector(floats_in(a), Doubles) : (Doubles)a;
    bool from_float = from == F32 || from == F64;
    if (to == BOOL)
        return truth(from_float ? x != 0 : a != 0);
    if (to == F64 && from != U64)
        return (Words)(from_float ? x : __builtin_convertvector(a, Doubles));
    if (to == F32 && from != U64)
        return holding(from_float ? __builtin_convertvector(x, Floats) : __builtin_convertvector(a, Floats));
    if (dtype_is_float(to) || to == U64)
        return by_lanes(typing, false, a, a);
    if (!from_float) {
        Bits raised = (Bits)a << range->spare_bits;
        return dtype_is_signed(to) ? (Words)raised >> range->spare_bits
                                   : (Words)(raised >> range->spare_bits);
    }
    Words whole = saturated(x, range);
    return from == F32 && range->spare_bits >= 48 ? holding(__builtin_convertvector(whole, Floats)) : whole;
}

INLINE Words on_doubles(Typing typing, Words a, Words b)
{
    Doubles x = (Doubles)a, y = (Doubles)b;
    switch (typing.primitive) {
    case PRIM_ADD: return (Words)(x + y);
    case PRIM_SUB: return (Words)(x - y);
    case PRIM_MUL: return (Words)(x * y);
    case PRIM_DIV: return (Words)(x / y);
    case PRIM_MAXIMUM: return choose((x >= y) | ((a & INT64_MAX) > (Words)(INFINITY - (Doubles){0})), a, b);
    case PRIM_MINIMUM: return choose((x <= y) | ((a & INT64_MAX) > (Words)(INFINITY - (Doubles){0})), a, b);
    case PRIM_EQUAL: return truth(x == y);
    case PRIM_LESS: return truth(x < y);
    case PRIM_LESS_EQUAL: return truth(x <= y);
    case PRIM_NEG: return (Words)-x;
    case PRIM_ABS: return a & INT64_MAX;
#if defined(X86)
    case PRIM_SQRT: return (Words)X86(sqrt_pd)(x);
    case PRIM_EXP: return LIBRARY(exp, x);
    case PRIM_LOG: return LIBRARY(log, x);
    case PRIM_TANH: return LIBRARY(tanh, x);
    case PRIM_ERF: return LIBRARY(erf, x);
    case PRIM_SIN: return LIBRARY(sin, x);
    case PRIM_COS: return LIBRARY(cos, x);
#endif
    default: return by_lanes(typing, typing.primitive >= PRIM_ADD, a, b);
    }
}

INLINE Words on_integers(Typing typing, Words a, Words b)
{
    Words flipped = (typing.from == U64 ? INT64_MIN : 0) - (Words){0}; /* makes an unsigned order signed */
    switch (typing.primitive) {
    case PRIM_ADD: return (Words)((Bits)a + (Bits)b);
    case PRIM_SUB: return (Words)((Bits)a - (Bits)b);
    case PRIM_MUL: return (Words)((Bits)a * (Bits)b);
    case PRIM_MAXIMUM: return choose((a ^ flipped) < (b ^ flipped), b, a);
    case PRIM_MINIMUM: return choose((a ^ flipped) < (b ^ flipped), a, b);
    case PRIM_EQUAL: return truth(a == b);
    case PRIM_LESS: return truth((a ^ flipped) < (b ^ flipped));
    case PRIM_LESS_EQUAL: return truth((a ^ flipped) <= (b ^ flipped));
    case PRIM_AND: return a & b;
    case PRIM_OR: return a | b;
    case PRIM_XOR: return a ^ b;
    case PRIM_NOT: return ~a;
    case PRIM_NEG: return (Words) - (Bits)a;
    case PRIM_ABS: return choose((a ^ flipped) < flipped, (Words) - (Bits)a, a);
    case PRIM_SHIFT_LEFT: return (Words)((Bits)a << ((Bits)b & 63)) & ((Bits)b < 64);
    case PRIM_SHIFT_RIGHT: {
        Words sign = (a ^ flipped) < flipped;
        return ((Words)((Bits)(a ^ sign) >> ((Bits)b & 63)) & ((Bits)b < 64)) ^ sign;
    }
    default:
        for (int i = 0; i < WORDS; i++)
            a[i] = (int64_t)integer_binary(typing.primitive, typing.from == I64, (Scalar){.i = a[i]},
                                           (Scalar){.i = b[i]});
        return a;
    }
}

INLINE Words apply(Typing typing, const IntegerRange *range, Words a, Words b)
{
    switch (typing.primitive) {
    case PRIM_NONE: return a;
    case PRIM_CAST: return cast(typing, range, a);
    case PRIM_BITCAST:
        return typing.to == F32 ? holding((Floats) __builtin_convertvector(a, FloatBits))
                                : __builtin_convertvector((FloatBits)floats_in(a), Words);
    default: return typing.from == F64 ? on_doubles(typing, a, b) : on_integers(typing, a, b);
    }
}

/* An operand in one row of a subtile. */
typedef struct Row {
    float *data;
    int width; /* of a value, in floats */
    bool repeats;
    Words repeated;
} Row;

INLINE Row row_of(const Operand *operand, const Subtile *subtile, int64_t row)
{
    Row found = {.width = 1 + operand->micro_op->wide, .repeats = operand->per_row};
    int64_t offset = operand->spilled ? row * subtile->columns
                                      : (subtile->row + row) * operand->row_stride +
                                            (operand->per_row ? 0 : subtile->column);
    found.data = operand->data + offset * found.width;
    if (found.repeats)
        found.repeated =
            found.width == 2 ? scalar_load(I64, found.data, 0).i - (Words){0} : (Words)vec_splat(*found.data);
    return found;
}

INLINE Words load(const Row *row, int64_t column, int count)
{
    const float *from = row->data + column * row->width;
    if (row->repeats)
        return row->repeated;
    if (count < WORDS)
        return (Words)vec_load_part(from, count * row->width);
    if (row->width == 2)
        return (Words)vec_load(from);
    Floats floats;
    memcpy(&floats, from, sizeof floats);
    return holding(floats);
}

INLINE void store(const Row *row, int64_t column, int count, Words v)
{
    float *to = row->data + column * row->width;
    if (count < WORDS)
        vec_store_part(to, (Vec)v, count * row->width);
    else if (row->width == 2)
        vec_store(to, (Vec)v);
    else
        memcpy(to, &(Floats[]){floats_in(v)}, sizeof(Floats));
}

typedef struct TypedCall {
    const Operand *a, *b, *result; /* `b` is `a` for a unary op, and `result` for a reduction */
    const Subtile *subtile;
    IntegerRange range;
} TypedCall;

/* Whole vectors are reduced to one vector of partial results. Its lanes and the rest of the row then go into
 * the row's total. */
INLINE void reduce_row(Typing typing, const IntegerRange *range, const Row *a, float *total, int64_t columns)
{
    Words partials = element_identity(typing.primitive, typing.from).i - (Words){0};
    int64_t column = 0;
    for (; column + WORDS <= columns; column += WORDS)
        partials = apply(typing, range, partials, load(a, column, WORDS));
    Words rest = load(a, column, (int)(columns - column));
    Scalar sum = scalar_load(I64, total, 0);
    for (int i = 0; column && i < WORDS; i++)
        sum = element_binary(typing.primitive, typing.from, sum, (Scalar){.i = partials[i]});
    for (int i = 0; i < columns - column; i++)
        sum = element_binary(typing.primitive, typing.from, sum, (Scalar){.i = rest[i]});
    scalar_store(I64, total, 0, sum);
}

/* Some whole vectors. Each operand is asked once for all of them how it lies. */
INLINE void load_several(const Row *row, int64_t column, int count, Words *v)
{
    const float *from = row->data + column * row->width;
    if (row->repeats) {
        EACH(count) v[i] = row->repeated;
    } else if (row->width == 2) {
        EACH(count) v[i] = (Words)vec_load(from + i * VEC_LANES);
    } else {
        EACH(count) v[i] = load(row, column + i * WORDS, WORDS);
    }
}

INLINE void apply_to_several(Typing typing, const IntegerRange *range, const Row rows[3], int64_t column,
                             int count)
{
    Words a[UNROLL], b[UNROLL];
    load_several(&rows[0], column, count, a);
    load_several(&rows[1], column, count, b);
    EACH(count) store(&rows[2], column + i * WORDS, WORDS, apply(typing, range, a[i], b[i]));
}

/* It takes so many `vectors` at a time. */
INLINE void run_as(Typing typing, int vectors, const TypedCall *call)
{
    const Subtile *subtile = call->subtile;
    const IntegerRange range = call->range;
    const int64_t columns = subtile->columns, step = (int64_t)vectors * WORDS;
    bool may_reduce = typing.primitive == PRIM_ADD || typing.primitive == PRIM_MUL ||
                      typing.primitive == PRIM_MAXIMUM || typing.primitive == PRIM_MINIMUM;
    for (int64_t row = 0; row < subtile->rows; row++) {
        const Row a = row_of(call->a, subtile, row), b = row_of(call->b, subtile, row);
        const Row result = row_of(call->result, subtile, row);
        if (may_reduce && result.repeats) {
            reduce_row(typing, &range, &a, result.data, columns);
            continue;
        }
        int64_t column = 0;
        for (; column + step <= columns; column += step)
            apply_to_several(typing, &range, (Row[]){a, b, result}, column, vectors);
        for (; column < columns; column += WORDS) {
            int count = (int)MIN(columns - column, WORDS);
            store(&result, column, count,
                  apply(typing, &range, load(&a, column, count), load(&b, column, count)));
        }
    }
}

/* The typings with a loop of their own, as X(primitive, from, to). */
/* clang-format off */
#define BOTH(X, primitive) X(primitive, F64, F64) X(primitive, I64, I64)
#define OWN_LOOPS(X)                                                                                         \
    BOTH(X, ADD) BOTH(X, SUB) BOTH(X, MUL) BOTH(X, MAXIMUM) BOTH(X, MINIMUM) BOTH(X, EQUAL) BOTH(X, LESS)    \
    BOTH(X, LESS_EQUAL) X(DIV, F64, F64) X(AND, I64, I64) X(XOR, I64, I64) X(NONE, I64, I64)                 \
    X(CAST, F32, F64) X(CAST, F64, F32) X(CAST, I64, F32) X(CAST, F32, I64)
#define RUN_IF(name, source, target)                                                                         \
    if (typing.primitive == PRIM_##name && typing.from == (source) && typing.to == (target)) {               \
        run_as((Typing){PRIM_##name, source, target}, UNROLL, &call);                                        \
        return;                                                                                              \
    }
/* clang-format on */

static void run(const Operand *operands, const Subtile *subtile)
{
    MicroOpcode opcode = operands[1].micro_op->opcode;
    Typing typing = opcode == UOP_STORE ? (Typing){PRIM_NONE, I64, I64} : operands[1].micro_op->typing;
    bool has_second = opcode == UOP_TYPED_BINARY || opcode == UOP_TYPED_REDUCTION;
    bool ends = opcode == UOP_STORE || opcode == UOP_TYPED_REDUCTION;
    TypedCall call = {operands, operands + has_second, operands + (ends ? 1 : 2), .subtile = subtile};
    if (typing.primitive == PRIM_CAST && dtype_is_integer(typing.to))
        call.range = range_of(typing.to);
    OWN_LOOPS(RUN_IF)
    run_as(typing, 1, &call);
}

const TypedLoops ISA_NAME(typed_loops) = {run};
