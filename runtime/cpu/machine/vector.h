/* Vectors of f32 for `_simd.c` files, as wide as the instruction set that the file is being built for.
 * They are the compiler's vector types, so + - * /, comparisons, shifts and v[i] work on them, and a cast
 * between Vec and VecInt keeps the bits. Memory need not be aligned. */
#ifndef DIMC_RUNTIME_CPU_MACHINE_VECTOR_H
#define DIMC_RUNTIME_CPU_MACHINE_VECTOR_H

#include "runtime/cpu/machine/isa.h"

#include <math.h>
#include <stdint.h>
#include <string.h>

#if defined(FOR_AVX512)
#include <immintrin.h>
#define ISA_NAME(name) name##_avx512
#define X86(name) _mm512_##name
#define VEC_LANES 16
#define VEC_REGISTERS 32
#elif defined(FOR_AVX2)
#include <immintrin.h>
#define ISA_NAME(name) name##_avx2
#define X86(name) _mm256_##name
#define VEC_LANES 8
#define VEC_REGISTERS 16
#elif defined(FOR_NEON)
#include <arm_neon.h>
#define ISA_NAME(name) name##_neon
#define VEC_LANES 4
#define VEC_REGISTERS 32
#else
#define ISA_NAME(name) name##_portable
#define VEC_LANES 4
#define VEC_REGISTERS 16
#endif

/* For a loop over registers. */
#if defined(__clang__)
#if __has_feature(address_sanitizer)
#define UNROLLED /* with a check on each access, unrolled loops take minutes to compile */
#else
#define UNROLLED _Pragma("unroll")
#endif
#else
#define UNROLLED _Pragma("GCC unroll 32")
#endif

typedef float Vec __attribute__((vector_size(4 * VEC_LANES)));
typedef int32_t VecInt __attribute__((vector_size(4 * VEC_LANES))); /* a comparison gives -1 or 0 a lane */
typedef uint32_t VecBits __attribute__((vector_size(4 * VEC_LANES)));

INLINE Vec vec_splat(float x)
{
    return x - (Vec){0};
}

INLINE Vec vec_load(const float *from)
{
    Vec v;
    memcpy(&v, from, sizeof v);
    return v;
}

INLINE void vec_store(float *to, Vec v)
{
    memcpy(to, &v, sizeof v);
}

/* True in the first `count` lanes. */
INLINE VecInt vec_first_lanes(int count)
{
    static const int32_t numbers[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    VecInt lanes;
    memcpy(&lanes, numbers, sizeof lanes);
    return lanes < count;
}

/* These two touch only `count` elements, from 0 to VEC_LANES. The other lanes load as 0. */
INLINE Vec vec_load_part(const float *from, int count)
{
#if defined(FOR_AVX512)
    return _mm512_maskz_loadu_ps((__mmask16)((1U << count) - 1), from);
#elif defined(FOR_AVX2)
    return _mm256_maskload_ps(from, (__m256i)vec_first_lanes(count));
#else
    return (Vec){count > 0 ? from[0] : 0, count > 1 ? from[1] : 0, count > 2 ? from[2] : 0,
                 count > 3 ? from[3] : 0};
#endif
}

/* The vector at `place` of a line of `length` floats, with `padding` in the lanes that lie outside the line.
 */
INLINE Vec vec_load_padded(const float *line, int64_t length, int64_t place, Vec padding)
{
    if (place <= -VEC_LANES || place >= length)
        return padding;
    int first = place < 0 ? (int)-place : 0;
    int end = place > length - VEC_LANES ? (int)(length - place) : VEC_LANES;
#if defined(FOR_AVX512)
    return _mm512_mask_loadu_ps(padding, (__mmask16)((1U << end) - (1U << first)), line + place);
#elif defined(FOR_AVX2)
    VecInt inside = vec_first_lanes(end) & ~vec_first_lanes(first);
    return _mm256_blendv_ps(padding, _mm256_maskload_ps(line + place, (__m256i)inside), (Vec)inside);
#else
    for (int i = first; i < end; i++)
        padding[i] = line[place + i];
    return padding;
#endif
}

INLINE void vec_store_part(float *to, Vec v, int count)
{
#if defined(FOR_AVX512)
    _mm512_mask_storeu_ps(to, (__mmask16)((1U << count) - 1), v);
#else
    /* AVX2's masked store is slow on AMD processors. */
    UNROLLED
    for (int i = 0; i < VEC_LANES; i++)
        if (i < count)
            to[i] = v[i];
#endif
}

/* a * b + c, rounded once except in the portable build. */
INLINE Vec vec_fma(Vec a, Vec b, Vec c)
{
#if defined(X86)
    return X86(fmadd_ps)(a, b, c);
#elif defined(FOR_NEON)
    return vfmaq_f32(c, a, b);
#else
    return a * b + c;
#endif
}

INLINE Vec vec_select(VecInt mask, Vec yes, Vec no)
{
#if defined(FOR_AVX2)
    return _mm256_blendv_ps(no, yes, (Vec)mask);
#else
    return (Vec)((mask & (VecInt)yes) | (~mask & (VecInt)no));
#endif
}

/* The maximum and the minimum against a bound that is not NaN. A NaN in x stays. */
INLINE Vec vec_at_least(Vec x, Vec bound)
{
#if defined(X86)
    return X86(max_ps)(bound, x);
#else
    return vec_select(bound > x, bound, x);
#endif
}

INLINE Vec vec_at_most(Vec x, Vec bound)
{
#if defined(X86)
    return X86(min_ps)(bound, x);
#else
    return vec_select(bound < x, bound, x);
#endif
}

INLINE VecInt vec_is_nan(Vec x)
{
    return x != x; /* NOLINT(misc-redundant-expression) */
}

/* A NaN on either side wins. Without masks, that of b becomes a lane of all ones, which is a NaN. */
INLINE Vec vec_max(Vec a, Vec b)
{
#if defined(FOR_AVX512)
    return _mm512_mask_max_ps(b, _mm512_cmp_ps_mask(b, b, _CMP_ORD_Q), b, a);
#else
    return (Vec)((VecInt)vec_at_least(a, b) | vec_is_nan(b));
#endif
}

INLINE Vec vec_min(Vec a, Vec b)
{
#if defined(FOR_AVX512)
    return _mm512_mask_min_ps(b, _mm512_cmp_ps_mask(b, b, _CMP_ORD_Q), b, a);
#else
    return (Vec)((VecInt)vec_at_most(a, b) | vec_is_nan(b));
#endif
}

INLINE Vec vec_abs(Vec x)
{
    return (Vec)((VecInt)x & INT32_MAX);
}

/* Halves go to even. Adding 2^23 leaves no bits for a fraction, and larger numbers are whole already. */
INLINE Vec vec_round(Vec x)
{
#if defined(FOR_AVX512)
    return _mm512_roundscale_ps(x, _MM_FROUND_TO_NEAREST_INT);
#elif defined(FOR_AVX2)
    return _mm256_round_ps(x, _MM_FROUND_TO_NEAREST_INT);
#else
    Vec size = vec_abs(x), whole = vec_select(size < 0x1p23F, (size + 0x1p23F) - 0x1p23F, size);
    return (Vec)((VecInt)whole | ((VecInt)x & INT32_MIN));
#endif
}

INLINE Vec vec_sqrt(Vec x)
{
#if defined(X86)
    return X86(sqrt_ps)(x);
#elif defined(FOR_NEON)
    return vsqrtq_f32(x);
#else
    return (Vec){sqrtf(x[0]), sqrtf(x[1]), sqrtf(x[2]), sqrtf(x[3])};
#endif
}

INLINE float vec_sum(Vec v)
{
#if defined(FOR_AVX512)
    return _mm512_reduce_add_ps(v);
#elif defined(FOR_AVX2)
    __m128 half = _mm256_castps256_ps128(v) + _mm256_extractf128_ps(v, 1);
    half += _mm_movehl_ps(half, half);
    return half[0] + half[1];
#else
    return (v[0] + v[2]) + (v[1] + v[3]);
#endif
}

/* EACH_QUAD(X, k) lists X(first lane, k) for each run of four lanes. */
#if VEC_LANES == 16
#define EACH_QUAD(X, k) X(0, k), X(4, k), X(8, k), X(12, k)
#elif VEC_LANES == 8
#define EACH_QUAD(X, k) X(0, k), X(4, k)
#else
#define EACH_QUAD(X, k) X(0, k)
#endif
#define SAME_LANE(first, k) (first) + (k), (first) + (k), (first) + (k), (first) + (k)
#define SPACED_LANES(first, k) (first) * (k), ((first) + 1) * (k), ((first) + 2) * (k), ((first) + 3) * (k)

/* Lane i changes places with lane i ^ k. */
#define SWAPPED_LANES(first, k) (first) ^ (k), ((first) + 1) ^ (k), ((first) + 2) ^ (k), ((first) + 3) ^ (k)
#define VEC_SWAP(x, k) __builtin_shufflevector(x, x, EACH_QUAD(SWAPPED_LANES, k))

/* Lane k of each run of four, in all four. */
INLINE Vec vec_spread_in_quads(Vec x, int k)
{
    switch (k) {
    case 0: return __builtin_shufflevector(x, x, EACH_QUAD(SAME_LANE, 0));
    case 1: return __builtin_shufflevector(x, x, EACH_QUAD(SAME_LANE, 1));
    case 2: return __builtin_shufflevector(x, x, EACH_QUAD(SAME_LANE, 2));
    default: return __builtin_shufflevector(x, x, EACH_QUAD(SAME_LANE, 3));
    }
}

/* Elements 0, 2, 4, ... of two vectors. */
INLINE Vec vec_evens(Vec low, Vec high)
{
    return __builtin_shufflevector(low, high, EACH_QUAD(SPACED_LANES, 2));
}

INLINE Vec vec_load_evens(const float *from)
{
    return vec_evens(vec_load(from), vec_load(from + VEC_LANES));
}

/* These interleave the lower or the upper halves of two vectors. */
#if VEC_LANES == 16
#define LOW_HALVES 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23
#define HIGH_HALVES 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31
#elif VEC_LANES == 8
#define LOW_HALVES 0, 8, 1, 9, 2, 10, 3, 11
#define HIGH_HALVES 4, 12, 5, 13, 6, 14, 7, 15
#else
#define LOW_HALVES 0, 4, 1, 5
#define HIGH_HALVES 2, 6, 3, 7
#endif

/* Transposes a square of VEC_LANES vectors. Each round interleaves row i with row i + VEC_LANES / 2. */
INLINE void vec_transpose(Vec rows[VEC_LANES])
{
    UNROLLED
    for (int round = 0; round < __builtin_ctz(VEC_LANES); round++) {
        Vec mixed[VEC_LANES];
        UNROLLED
        for (size_t i = 0; i < VEC_LANES / 2; i++) {
            mixed[2 * i] = __builtin_shufflevector(rows[i], rows[i + VEC_LANES / 2], LOW_HALVES);
            mixed[2 * i + 1] = __builtin_shufflevector(rows[i], rows[i + VEC_LANES / 2], HIGH_HALVES);
        }
        UNROLLED
        for (int i = 0; i < VEC_LANES; i++)
            rows[i] = mixed[i];
    }
}

#endif
