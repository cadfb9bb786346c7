#include "runtime/device/source/scalar.h"

#include <math.h>
#include <string.h>

DType bits_dtype(DType dtype)
{
    size_t size = dtype_size(dtype);
    return size == 1 ? U8 : size == 2 ? U16 : size == 4 ? U32 : U64;
}

const char *bits_type(DType dtype)
{
    return dtype_name(bits_dtype(dtype));
}

const char *value_type(DType dtype)
{
    if (dtype_is_float(dtype))
        return dtype == F64 ? "double" : "float";
    return dtype == BOOL ? "u32" : dtype_name(dtype_unpacked(dtype));
}

static const char *widest_integer(DType dtype)
{
    return dtype_is_signed(dtype) ? "i64" : "u64";
}

/* Sums and products of integers wrap, which in C only unsigned ones may. */
const char *total_type(DType dtype, Primitive combine)
{
    if (dtype_is_float(dtype))
        return value_type(dtype);
    return combine == PRIM_MAXIMUM || combine == PRIM_MINIMUM ? widest_integer(dtype) : "u64";
}

const char *value_of_bits(Arena *arena, DType dtype, const char *bits)
{
    if (dtype_is_float(dtype) || dtype_is_packed(dtype))
        return arena_format(arena, "read_%s(%s)", dtype_name(dtype), bits);
    return dtype == BOOL ? arena_format(arena, "(u32)(%s != 0)", bits)
                         : arena_format(arena, "(%s)%s", dtype_name(dtype), bits);
}

const char *bits_of_value(Arena *arena, DType dtype, const char *value)
{
    if (dtype_is_float(dtype))
        return arena_format(arena, "bits_%s(%s)", dtype_name(dtype), value);
    return dtype == BOOL ? arena_format(arena, "(u8)(%s != 0)", value)
                         : arena_format(arena, "(%s)%s", bits_type(dtype), value);
}

const char *literal_of(Arena *arena, DType dtype, Scalar value)
{
    DType wide = dtype_widened(dtype);
    uint64_t bits = 0;
    scalar_store(wide, &bits, 0, value);
    return value_of_bits(arena, wide, arena_format(arena, "0x%llXu", (unsigned long long)bits));
}

Primitive combination_of(Primitive reduction)
{
    switch (reduction) {
    case PRIM_PROD:
    case PRIM_CUMPROD: return PRIM_MUL;
    case PRIM_REDUCE_MAX:
    case PRIM_WINDOW_MAX: return PRIM_MAXIMUM;
    case PRIM_REDUCE_MIN: return PRIM_MINIMUM;
    default: return PRIM_ADD;
    }
}

const char *combiner_of(Primitive combine)
{
    return combine == PRIM_ADD       ? "PLUS"
           : combine == PRIM_MUL     ? "TIMES"
           : combine == PRIM_MAXIMUM ? "LARGER"
                                     : "SMALLER";
}

const char *identity_of(Arena *arena, Primitive combine, DType dtype)
{
    if (combine == PRIM_ADD || combine == PRIM_MUL)
        return combine == PRIM_ADD ? "0" : "1";
    return literal_of(arena, dtype, combine == PRIM_MAXIMUM ? scalar_lowest(dtype) : scalar_highest(dtype));
}

/* A pattern has $a, $b and $c for the operands, and $w for the 64-bit integer of their signedness. */
typedef struct Patterns {
    const char *floats, *integers;
} Patterns;

static const Patterns patterns[PRIM_COUNT] = {
    [PRIM_NEG] = {"-$a", "0 - (u64)$a"},
    [PRIM_ABS] = {"fabs($a)", "$a < 0 ? 0 - (u64)$a : (u64)$a"},
    [PRIM_EXP] = {"exp($a)", NULL},
    [PRIM_EXPM1] = {"expm1($a)", NULL},
    [PRIM_LOG] = {"log($a)", NULL},
    [PRIM_LOG1P] = {"log1p($a)", NULL},
    [PRIM_SQRT] = {"sqrt($a)", NULL},
    [PRIM_TANH] = {"tanh($a)", NULL},
    [PRIM_SIGMOID] = {"1 / (1 + exp(-$a))", NULL},
    [PRIM_ERF] = {"erf($a)", NULL},
    [PRIM_SIN] = {"sin($a)", NULL},
    [PRIM_COS] = {"cos($a)", NULL},
    [PRIM_FLOOR] = {"floor($a)", NULL},
    [PRIM_ROUND] = {"rint($a)", NULL},
    [PRIM_NOT] = {NULL, "~(u64)$a"},
    [PRIM_ADD] = {"$a + $b", "(u64)$a + (u64)$b"},
    [PRIM_SUB] = {"$a - $b", "(u64)$a - (u64)$b"},
    [PRIM_MUL] = {"$a * $b", "(u64)$a * (u64)$b"},
    [PRIM_DIV] = {"$a / $b", "quotient_$w($a, $b)"},
    [PRIM_REM] = {"fmod($a, $b)", "(u64)$a - (u64)$b * (u64)quotient_$w($a, $b)"},
    [PRIM_POW] = {"pow($a, $b)", "power_$w($a, $b)"},
    [PRIM_MAXIMUM] = {"LARGER($a, $b)", "LARGER($a, $b)"},
    [PRIM_MINIMUM] = {"SMALLER($a, $b)", "SMALLER($a, $b)"},
    [PRIM_ATAN2] = {"atan2($a, $b)", NULL},
    [PRIM_AND] = {NULL, "$a & $b"},
    [PRIM_OR] = {NULL, "$a | $b"},
    [PRIM_XOR] = {NULL, "$a ^ $b"},
    [PRIM_SHIFT_LEFT] = {NULL, "(u64)$b < 64 ? (u64)$a << (u32)$b : 0"},
    [PRIM_SHIFT_RIGHT] = {NULL, "(u64)$b < 64 ? ($w)$a >> (u32)$b : ($w)-($a < 0)"},
    [PRIM_EQUAL] = {"$a == $b", "$a == $b"},
    [PRIM_LESS] = {"$a < $b", "$a < $b"},
    [PRIM_LESS_EQUAL] = {"$a <= $b", "$a <= $b"},
    [PRIM_WHERE] = {"$a ? $b : $c", "$a ? $b : $c"},
};

bool has_pointwise_source(Primitive primitive)
{
    return primitive == PRIM_CAST || primitive == PRIM_BITCAST || patterns[primitive].floats ||
           patterns[primitive].integers;
}

static const char *power_pattern(double exponent)
{
    if (exponent == 0.5 || exponent == -0.5)
        return exponent > 0 ? "sqrt(POWER_BASE($a))" : "rsqrt(POWER_BASE($a))";
    return exponent == 3 ? "$a * $a * $a" : exponent == -1 ? "1 / $a" : patterns[PRIM_POW].floats;
}

/* A float truncates and saturates. The type's bounds are powers of two, or one below, so a float holds both
 * the lowest value and the first that is too high. */
static const char *saturation_pattern(Arena *arena, DType to)
{
    Scalar lowest = scalar_lowest(to), highest = scalar_highest(to);
    Scalar too_high = {.f = ldexp(1, 8 * (int)dtype_size(to) - dtype_is_signed(to))};
    return arena_format(arena, "$a != $a ? (%s)0 : $a <= %s ? %s : $a >= %s ? %s : (%s)$a", dtype_name(to),
                        literal_of(arena, F32, (Scalar){.f = (double)lowest.i}),
                        literal_of(arena, to, lowest), literal_of(arena, F32, too_high),
                        literal_of(arena, to, highest), dtype_name(to));
}

static const char *cast_pattern(Arena *arena, const PointwiseSource *op)
{
    if (dtype_is_float(op->from) && dtype_is_integer(op->to))
        return saturation_pattern(arena, op->to);
    bool exceeds_f32 = op->from == F64 || (dtype_is_integer(op->from) && dtype_size(op->from) >= 4);
    return dtype_widened(op->to) != op->to && exceeds_f32 && op->has_f64 ? "narrow_to_odd((double)$a)" : "$a";
}

static const char *pattern_of(Arena *arena, const PointwiseSource *op)
{
    bool on_floats = dtype_is_float(op->from);
    switch (op->primitive) {
    case PRIM_CAST: return cast_pattern(arena, op);
    case PRIM_BITCAST: return value_of_bits(arena, op->to, bits_of_value(arena, op->from, "$a"));
    case PRIM_NOT: return op->from == BOOL ? "!$a" : patterns[PRIM_NOT].integers;
    case PRIM_SIGMOID:
        return op->from == F64 ? patterns[PRIM_SIGMOID].floats : "QUICK_DIVIDE(1.0f, 1 + exp(-$a))";
    default:
        if (op->primitive == PRIM_POW && on_floats && op->exponent)
            return power_pattern(op->exponent->f);
        return on_floats ? patterns[op->primitive].floats : patterns[op->primitive].integers;
    }
}

const char *pointwise_source(Arena *arena, const PointwiseSource *op)
{
    Text text = {.arena = arena};
    text_format(&text, op->to == BOOL ? "(%s)((" : "(%s)(", value_type(op->to));
    for (const char *at = pattern_of(arena, op); *at; at++) {
        if (*at != '$')
            text_add_bytes(&text, at, 1);
        else if (*++at == 'w')
            text_add(&text, widest_integer(op->from));
        else
            text_add(&text, op->operands[*at - 'a']);
    }
    text_add(&text, op->to == BOOL ? ") != 0)" : ")");
    return text_string(&text);
}
