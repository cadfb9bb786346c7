#include "export/lower_pointwise.h"

#include "ir/build/idioms.h"

#include <math.h>

/* Kahan's trick: near 0, the rounding error of u cancels between the two factors. */
static Value accurate_near_zero(Value x, Value u, Value plain, Value inverse)
{
    Value corrected = Where(Less(Abs(x), Like(x, 1)), Mul(plain, Div(x, inverse)), plain);
    return Where(Equal(u, Like(x, 1)), x, corrected);
}

static Value lower_expm1(Value x)
{
    Value u = Exp(x);
    return accurate_near_zero(x, u, Sub(u, Like(x, 1)), Log(u));
}

static Value lower_log1p(Value x)
{
    Value u = Plus(x, 1);
    return accurate_near_zero(x, u, Log(u), Sub(u, Like(x, 1)));
}

/* True for -0 too. */
static Value has_minus_sign(Value x)
{
    return Less(Add(x, Div(Like(x, 1), x)), Like(x, 0));
}

/* atan(y / x), and half a turn more or less where x is negative. */
static Value lower_atan2(Value y, Value x)
{
    Value angle = Atan2(Where(IsZero(y), y, Div(y, x)), Like(y, 1));
    Value half_turn = Where(has_minus_sign(y), Like(y, -M_PI), Like(y, M_PI));
    return Where(has_minus_sign(x), Add(angle, half_turn), angle);
}

/* cos x = 1 - 2 sin²(x/2), since ONNX Runtime has only the sine in f64. */
static Value lower_cos(Value x)
{
    Value sine = Sin(Times(x, 0.5));
    return Sub(Like(x, 1), Mul(Mul(sine, sine), Like(x, 2)));
}

/* Quantisation counts on a cast to 16 bits or fewer to saturate, which ONNX does not promise. Runtimes round
 * a float on its way to 4 bits, so it is truncated to 8 bits first. */
static Value lower_cast(Value x, DType to)
{
    if (!dtype_is_float(dtype_of(x)) || !dtype_is_integer(dtype_unpacked(to)) || dtype_size(to) > 2)
        return NULL;
    Value above = AtLeast(Widened(x), scalar_cast(scalar_lowest(to), to, F64).f);
    Value within = AtMost(above, scalar_cast(scalar_highest(to), to, F64).f);
    return Cast(Cast(within, dtype_unpacked(to)), to);
}

/* A runtime may trap on the divisors 0 and -1. */
static Value integer_quotient(Value a, Value b)
{
    Scalar constant;
    if (known_uniform(b, &constant) && constant.i > 0)
        return Div(a, b);
    Value special = IsZero(b);
    if (dtype_is_signed(dtype_of(b)))
        special = Or(special, Equal(b, Like(b, -1)));
    return Where(special, Mul(a, b), Div(a, Where(special, Like(b, 1), b)));
}

/* ONNX shifts only unsigned integers, and by less than their width. A negative x is shifted as its
 * complement. */
static Value lower_shift(Primitive primitive, Value x, Value count)
{
    Value bits = Cast(x, I64), places = Cast(count, U64);
    bool extends_sign = primitive == PRIM_SHIFT_RIGHT && dtype_is_signed(dtype_of(x));
    Value flip = extends_sign ? Neg(Cast(IsNegative(bits), I64)) : Like(bits, 0);
    Value unsigned_bits = Cast(Pointwise(PRIM_XOR, VALUES(bits, flip)), U64), most = Like(places, 63);
    Value shifted = Cast(Pointwise(primitive, VALUES(unsigned_bits, Minimum(places, most))), I64);
    shifted = Where(LessEqual(places, most), shifted, Like(bits, 0));
    return Cast(Pointwise(PRIM_XOR, VALUES(shifted, flip)), dtype_of(x));
}

Value lower_pointwise(const Node *old, const Value *in)
{
    Primitive primitive = old->op->primitive;
    DType dtype = dtype_of(old->results[0]);
    switch (primitive) {
    case PRIM_EXPM1: return Cast(lower_expm1(Widened(in[0])), dtype);
    case PRIM_LOG1P: return Cast(lower_log1p(Widened(in[0])), dtype);
    case PRIM_COS: return dtype == F64 ? lower_cos(in[0]) : NULL;
    case PRIM_CAST: return lower_cast(in[0], dtype);
    case PRIM_ATAN2: return Cast(lower_atan2(Widened(in[0]), Widened(in[1])), dtype);
    case PRIM_DIV: return dtype_is_float(dtype) ? NULL : integer_quotient(in[0], in[1]);
    case PRIM_REM:
        return dtype_is_float(dtype) ? NULL : Sub(in[0], Mul(integer_quotient(in[0], in[1]), in[1]));
    case PRIM_SHIFT_LEFT:
    case PRIM_SHIFT_RIGHT: return lower_shift(primitive, in[0], in[1]);
    default: return NULL;
    }
}
