#include "runtime/reference/element.h"

#include "runtime/reference/integers.h"

#include <math.h>

static double float_unary(Primitive primitive, double x)
{
    switch (primitive) {
    case PRIM_NEG: return -x;
    case PRIM_ABS: return fabs(x);
    case PRIM_EXP: return exp(x);
    case PRIM_EXPM1: return expm1(x);
    case PRIM_LOG: return log(x);
    case PRIM_LOG1P: return log1p(x);
    case PRIM_SQRT: return sqrt(x);
    case PRIM_TANH: return tanh(x);
    case PRIM_SIGMOID: return x < 0 ? exp(x) / (1 + exp(x)) : 1 / (1 + exp(-x));
    case PRIM_ERF: return erf(x);
    case PRIM_SIN: return sin(x);
    case PRIM_COS: return cos(x);
    case PRIM_FLOOR: return floor(x);
    default: return nearbyint(x);
    }
}

Scalar element_unary(Primitive primitive, DType dtype, Scalar x)
{
    if (dtype_is_float(dtype))
        return (Scalar){.f = float_unary(primitive, x.f)};
    switch (primitive) {
    case PRIM_NEG: return (Scalar){.u = -x.u};
    case PRIM_ABS: return (Scalar){.u = dtype_is_signed(dtype) && x.i < 0 ? -x.u : x.u};
    default: return (Scalar){.u = dtype == BOOL ? !x.u : ~x.u};
    }
}

static Scalar float_binary(Primitive primitive, double a, double b)
{
    switch (primitive) {
    case PRIM_ADD: return (Scalar){.f = a + b};
    case PRIM_SUB: return (Scalar){.f = a - b};
    case PRIM_MUL: return (Scalar){.f = a * b};
    case PRIM_DIV: return (Scalar){.f = a / b};
    case PRIM_REM: return (Scalar){.f = fmod(a, b)};
    case PRIM_POW: return (Scalar){.f = pow(a, b)};
    case PRIM_MAXIMUM: return (Scalar){.f = a >= b || isnan(a) ? a : b};
    case PRIM_MINIMUM: return (Scalar){.f = a <= b || isnan(a) ? a : b};
    case PRIM_EQUAL: return (Scalar){.u = a == b};
    case PRIM_LESS: return (Scalar){.u = a < b};
    case PRIM_LESS_EQUAL: return (Scalar){.u = a <= b};
    default: return (Scalar){.f = atan2(a, b)};
    }
}

Scalar element_binary(Primitive primitive, DType dtype, Scalar a, Scalar b)
{
    if (dtype_is_float(dtype))
        return float_binary(primitive, a.f, b.f);
    return (Scalar){.u = integer_binary(primitive, dtype_is_signed(dtype), a, b)};
}

Scalar element_identity(Primitive primitive, DType dtype)
{
    switch (primitive) {
    case PRIM_MAXIMUM: return scalar_lowest(dtype);
    case PRIM_MINIMUM: return scalar_highest(dtype);
    default: return scalar_cast((Scalar){.u = primitive == PRIM_MUL}, U64, dtype);
    }
}

bool element_is_true(DType dtype, Scalar x)
{
    return dtype_is_float(dtype) ? x.f != 0 : x.u != 0;
}
