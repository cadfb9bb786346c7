/* Elementary functions of f32 vectors.
 *
 * Activations spend their time in exp, tanh and erf, so those are short approximations of our own, fitted for
 * the least relative error; tests/unit/engine_test.c bounds it. The others come from SLEEF or from libm. */
#ifndef DIMC_RUNTIME_FUNCTIONS_H
#define DIMC_RUNTIME_FUNCTIONS_H

#include "base/dtype.h"
#include "runtime/vector.h"

#if defined(X86)
#include <sleef.h>
#endif

typedef uint32_t VecBits __attribute__((vector_size(4 * VEC_LANES)));

INLINE Vec each_lane(float (*function)(float), Vec x)
{
    for (int i = 0; i < VEC_LANES; i++)
        x[i] = function(x[i]);
    return x;
}

INLINE Vec each_lane_pair(float (*function)(float, float), Vec a, Vec b)
{
    for (int i = 0; i < VEC_LANES; i++)
        a[i] = function(a[i], b[i]);
    return a;
}

#if defined(FOR_AVX512)
#define LIBRARY_UNARY(name, x) Sleef_##name##f16_u10avx512f(x)
#define LIBRARY_BINARY(name, a, b) Sleef_##name##f16_u10avx512f(a, b)
#elif defined(FOR_AVX2)
#define LIBRARY_UNARY(name, x) Sleef_##name##f8_u10avx2(x)
#define LIBRARY_BINARY(name, a, b) Sleef_##name##f8_u10avx2(a, b)
#else
#define LIBRARY_UNARY(name, x) each_lane(name##f, x)
#define LIBRARY_BINARY(name, a, b) each_lane_pair(name##f, a, b)
#endif

INLINE Vec with_sign_of(Vec magnitude, Vec sign)
{
    return (Vec)((VecInt)magnitude | ((VecInt)sign & INT32_MIN));
}

/* Adding 2^23 leaves no bits for a fraction. Larger numbers are whole already. */
INLINE Vec vec_round(Vec x)
{
    Vec size = vec_abs(x);
    return with_sign_of(vec_select(size < 0x1p23F, (size + 0x1p23F) - 0x1p23F, size), x);
}

INLINE Vec vec_floor(Vec x)
{
    Vec nearest = vec_round(x);
    return vec_select(nearest > x, nearest - 1, nearest);
}

/* The coefficients start with the highest power. */
INLINE Vec polynomial(Vec x, const float *coefficients, int count)
{
    Vec sum = vec_splat(coefficients[0]);
    UNROLLED
    for (int i = 1; i < count; i++)
        sum = vec_fma(sum, x, vec_splat(coefficients[i]));
    return sum;
}

/* exp(x) = 2^(n - 1) * 2 exp(r), where x = n ln 2 + r. The power is built from its bits, which give 0 for
 * n = -126 and infinity for n = 129. So results below 2e-38 are 0. */
INLINE Vec vec_exp(Vec x)
{
    static const float twice_exp[] = {
        0.00276292039F, 0.0167374307F, 0.0833367758F, 0.333330413F, 0.999999869F, 2, 2};
    const float shift = 0x1.8p23F + 126; /* rounds, and leaves n + 126 in the low bits */
    x = vec_at_most(vec_at_least(x, vec_splat(-87.5F)), vec_splat(89.5F));
    Vec shifted = vec_fma(x, vec_splat(1.44269504F), vec_splat(shift));
    Vec n = shifted - shift;
    Vec r = vec_fma(n, vec_splat(2.12194440e-4F), vec_fma(n, vec_splat(-0.693359375F), x));
    return polynomial(r, twice_exp, 7) * (Vec)((VecBits)shifted << 23);
}

INLINE Vec vec_sigmoid(Vec x)
{
    return 1 / (1 + vec_exp(-x));
}

/* An odd function that is x P(x^2) / Q(x^2) below `limit`, and rounds to 1 from there on. */
INLINE Vec saturating(Vec x, float limit, const float *p, const float *q, int count)
{
    Vec size = vec_abs(x), square = x * x;
    Vec ratio = vec_at_most(size * polynomial(square, p, count) / polynomial(square, q, count), vec_splat(1));
    return with_sign_of(vec_select(size >= limit, vec_splat(1), ratio), x);
}

INLINE Vec vec_tanh(Vec x)
{
    static const float p[] = {1.34198249e-08F, 2.06612646e-05F, 0.0034989962F, 0.133839804F, 1};
    static const float q[] = {7.80473057e-07F, 0.000329103858F, 0.0258902068F, 0.467173019F, 1};
    return saturating(x, 9, p, q, 5);
}

INLINE Vec vec_erf(Vec x)
{
    static const float p[] = {2.05388278e-06F, 0.000284339354F, 0.00374284802F,
                              0.0526793382F,   0.189879742F,    1.12837917F};
    static const float q[] = {3.81022737e-05F, 0.00115693381F, 0.0149240245F, 0.113891472F, 0.501609482F, 1};
    return saturating(x, 3.92F, p, q, 6);
}

typedef uint16_t VecHalf __attribute__((vector_size(2 * VEC_LANES)));

INLINE Vec vec_from_f16(VecHalf x)
{
#if defined(FOR_AVX512)
    return _mm512_cvtph_ps((__m256i)x);
#elif defined(FOR_AVX2)
    return _mm256_cvtph_ps((__m128i)x);
#else
    Vec wide = {0};
    for (int i = 0; i < VEC_LANES; i++)
        wide[i] = f16_to_float(x[i]);
    return wide;
#endif
}

INLINE VecHalf vec_to_f16(Vec x)
{
#if defined(X86)
    return (VecHalf)X86(cvtps_ph)(x, _MM_FROUND_TO_NEAREST_INT);
#else
    VecHalf narrow = {0};
    for (int i = 0; i < VEC_LANES; i++)
        narrow[i] = f16_from_double(x[i]);
    return narrow;
#endif
}

INLINE Vec vec_from_bf16(VecHalf x)
{
    return (Vec)(__builtin_convertvector(x, VecBits) << 16);
}

/* To nearest even. A NaN could carry into infinity, so it is cut off instead, and kept a NaN. */
INLINE VecHalf vec_to_bf16(Vec x)
{
    VecBits bits = (VecBits)x;
    Vec rounded = vec_select(vec_is_nan(x), (Vec)(bits | 0x400000), (Vec)(bits + 0x7FFF + (bits >> 16 & 1)));
    return __builtin_convertvector((VecBits)rounded >> 16, VecHalf);
}

#endif
