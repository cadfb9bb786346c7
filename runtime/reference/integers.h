/* The meaning of the binary primitives on integers, as 64-bit words, which wrap. */
#ifndef DIMC_RUNTIME_REFERENCE_INTEGERS_H
#define DIMC_RUNTIME_REFERENCE_INTEGERS_H

#include "base/dtype.h"
#include "ir/primitive.h"

static inline uint64_t integer_quotient(bool is_signed, Scalar a, Scalar b)
{
    if (b.u == 0)
        return 0;
    if (!is_signed)
        return a.u / b.u;
    return b.i == -1 ? -a.u : (uint64_t)(a.i / b.i);
}

static inline uint64_t integer_power(bool is_signed, Scalar base, Scalar exponent)
{
    if (is_signed && exponent.i < 0 && base.i != 1 && base.i != -1)
        return 0;
    uint64_t power = 1;
    for (uint64_t bits = exponent.u, square = base.u; bits; bits >>= 1, square *= square)
        if (bits & 1)
            power *= square;
    return power;
}

static inline uint64_t shifted_right(bool is_signed, Scalar a, uint64_t count)
{
    uint64_t sign = is_signed && a.i < 0 ? UINT64_MAX : 0;
    return count < 64 ? ((a.u ^ sign) >> count) ^ sign : sign;
}

/* It is always inlined, so that a caller with a constant primitive gets just that case. */
static inline __attribute__((always_inline)) uint64_t integer_binary(Primitive primitive, bool is_signed,
                                                                     Scalar a, Scalar b)
{
    bool less = is_signed ? a.i < b.i : a.u < b.u;
    switch (primitive) {
    case PRIM_ADD: return a.u + b.u;
    case PRIM_SUB: return a.u - b.u;
    case PRIM_MUL: return a.u * b.u;
    case PRIM_DIV: return integer_quotient(is_signed, a, b);
    case PRIM_REM: return a.u - b.u * integer_quotient(is_signed, a, b);
    case PRIM_POW: return integer_power(is_signed, a, b);
    case PRIM_MAXIMUM: return less ? b.u : a.u;
    case PRIM_MINIMUM: return less ? a.u : b.u;
    case PRIM_AND: return a.u & b.u;
    case PRIM_OR: return a.u | b.u;
    case PRIM_XOR: return a.u ^ b.u;
    case PRIM_SHIFT_LEFT: return b.u < 64 ? a.u << b.u : 0;
    case PRIM_SHIFT_RIGHT: return shifted_right(is_signed, a, b.u);
    case PRIM_LESS: return less;
    case PRIM_LESS_EQUAL: return less || a.u == b.u;
    default: return a.u == b.u;
    }
}

#endif
