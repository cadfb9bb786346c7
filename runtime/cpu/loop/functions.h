/* Elementary functions of f32 vectors.
 *
 * Activations spend their time in exp, tanh and erf, so those are short approximations of our own
 * (approximations.h). The others are SLEEF's or libm's. */
#ifndef DIMC_RUNTIME_CPU_LOOP_FUNCTIONS_H
#define DIMC_RUNTIME_CPU_LOOP_FUNCTIONS_H

#include "base/env.h"
#include "runtime/cpu/loop/approximations.h"
#include "runtime/cpu/machine/vector.h"

#include <stddef.h>
#if defined(X86)
#include <sleef.h>
#endif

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

INLINE Vec vec_floor(Vec x)
{
    Vec nearest = vec_round(x);
    return vec_select(nearest > x, nearest - 1, nearest);
}

/* x^(1/2), which differs from sqrt at -0 and at -inf. */
INLINE Vec vec_root(Vec x)
{
    return vec_select(x == -INFINITY, -x, vec_sqrt(x) + 0);
}

/* The functions below work on up to UNROLL vectors side by side. Each line of such a function waits for the
 * result of the line before, so only the other vectors can keep the processor busy. */
enum { UNROLL = 4 };

/* With a sanitizer's checks or without the optimiser, a copy of a template at each use takes minutes to
 * compile. Those builds call one copy instead. */
#if defined(__has_feature)
#define CLANG_SANITIZES (__has_feature(address_sanitizer) || __has_feature(thread_sanitizer))
#else
#define CLANG_SANITIZES 0
#endif
#if CLANG_SANITIZES || defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__) || !defined(__OPTIMIZE__)
#define TEMPLATE __attribute__((noinline)) static
#define EACH(count) for (ptrdiff_t i = 0; i < (count); i++)
#else
#define TEMPLATE INLINE
#define EACH(count) UNROLLED for (ptrdiff_t i = 0; i < (count); i++)
#endif

/* x / b for b from 2^-30 to 2^30 in size, with the bits of a division, which on Intel's AVX-512 takes three
 * times as long. With r = 1 / b and q = x r, it is q + (x - q b) r (Markstein), as long as nothing overflows
 * or underflows. */
INLINE void unrolled_divide(Vec *x, Vec b, Vec r, int count)
{
#if defined(FOR_AVX512)
    __mmask16 is_nonzero[UNROLL], extreme = 0;
    EACH(count) is_nonzero[i] = _mm512_test_epi32_mask((__m512i)x[i], _mm512_set1_epi32(INT32_MAX));
    /* The two top bits of the exponent differ from 2^-63 up to 2^65. */
    EACH(count)
    extreme |= _mm512_mask_testn_epi32_mask(is_nonzero[i], (__m512i)((VecBits)x[i] + 0x20000000),
                                            _mm512_set1_epi32(0x40000000));
    if (!extreme) {
        EACH(count) x[i] = _mm512_mask3_fmadd_ps(vec_fma(-(x[i] * r), b, x[i]), r, x[i] * r, is_nonzero[i]);
        return;
    }
#else
    (void)r;
#endif
    EACH(count) x[i] /= b;
}

INLINE void polynomial(Vec *sum, const Vec *x, int count, const float *coefficients, int length)
{
    EACH(count) sum[i] = vec_splat(coefficients[0]);
    UNROLLED
    for (int k = 1; k < length; k++)
        EACH(count) sum[i] = vec_fma(sum[i], x[i], vec_splat(coefficients[k]));
}

INLINE void unrolled_exp(Vec *x, int count)
{
    Vec shifted[UNROLL], n[UNROLL], sum[UNROLL];
    EACH(count) x[i] = vec_at_most(vec_at_least(x[i], vec_splat(EXP_FIT.low)), vec_splat(EXP_FIT.high));
    EACH(count) shifted[i] = vec_fma(x[i], vec_splat(EXP_FIT.log2_e), vec_splat(EXP_FIT.shift));
    EACH(count) n[i] = shifted[i] - EXP_FIT.shift;
    EACH(count) x[i] = vec_fma(n[i], vec_splat(EXP_FIT.minus_ln2[0]), x[i]);
    EACH(count) x[i] = vec_fma(n[i], vec_splat(EXP_FIT.minus_ln2[1]), x[i]);
    polynomial(sum, x, count, EXP_FIT.twice_exp_of, COUNT(EXP_FIT.twice_exp_of));
    EACH(count) x[i] = sum[i] * (Vec)((VecBits)shifted[i] << 23);
}

INLINE void unrolled_sigmoid(Vec *x, int count)
{
    EACH(count) x[i] = -x[i];
    unrolled_exp(x, count);
    EACH(count) x[i] = 1 / (1 + x[i]);
}

INLINE void unrolled_saturating(Vec *x, int count, const SaturatingFit *fit)
{
    Vec square[UNROLL], sum[UNROLL];
    EACH(count) x[i] = vec_at_most(vec_at_least(x[i], vec_splat(-fit->limit)), vec_splat(fit->limit));
    EACH(count) square[i] = x[i] * x[i];
    polynomial(sum, square, count, fit->p, fit->length);
    EACH(count) x[i] *= sum[i];
    polynomial(sum, square, count, fit->q, fit->length);
    EACH(count) x[i] = vec_at_most(vec_at_least(x[i] / sum[i], vec_splat(-1)), vec_splat(1));
}

#endif
