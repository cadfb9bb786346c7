/* Vectors of f32 to and from other element types. */
#ifndef DIMC_RUNTIME_CPU_MACHINE_CONVERSIONS_H
#define DIMC_RUNTIME_CPU_MACHINE_CONVERSIONS_H

#include "base/dtype.h"
#include "runtime/cpu/machine/vector.h"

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
#if defined(FOR_AVX512)
    return (Vec)((VecBits)_mm512_cvtepu16_epi32((__m256i)x) << 16);
#elif defined(FOR_AVX2)
    return (Vec)((VecBits)_mm256_cvtepu16_epi32((__m128i)x) << 16);
#else
    return (Vec)(__builtin_convertvector(x, VecBits) << 16);
#endif
}

/* To nearest even. A NaN could carry into infinity, so it is cut off instead, and kept a NaN. */
INLINE VecHalf vec_to_bf16(Vec x)
{
    VecBits bits = (VecBits)x;
    Vec rounded = vec_select(vec_is_nan(x), (Vec)(bits | 0x400000), (Vec)(bits + 0x7FFF + (bits >> 16 & 1)));
    return __builtin_convertvector((VecBits)rounded >> 16, VecHalf);
}

INLINE Vec load_halves(const char *from, bool is_bf16)
{
    VecHalf halves;
    memcpy(&halves, from, sizeof halves);
    return is_bf16 ? vec_from_bf16(halves) : vec_from_f16(halves);
}

/* Truncates a number that i32 holds, and NaN gives 0. */
INLINE VecInt small_to_i32(Vec x)
{
#if defined(FOR_AVX512)
    return (VecInt)_mm512_maskz_cvttps_epi32(_mm512_cmp_ps_mask(x, x, _CMP_ORD_Q), x);
#else
    return __builtin_convertvector((Vec)((VecInt)x & ~vec_is_nan(x)), VecInt);
#endif
}

/* Truncates and saturates, and NaN gives 0. */
INLINE VecInt vec_to_i32(Vec x)
{
    VecInt too_large = x >= 0x1p31F;
    Vec inside = (Vec)((VecInt)vec_at_least(x, vec_splat(-0x1p31F)) & ~(too_large | vec_is_nan(x)));
    return __builtin_convertvector(inside, VecInt) | (too_large & INT32_MAX);
}

typedef uint8_t VecByte __attribute__((vector_size(VEC_LANES)));

INLINE VecInt load_bytes(const char *from, bool is_signed)
{
#if defined(FOR_AVX512)
    __m128i bytes = _mm_loadu_epi8(from);
    return (VecInt)(is_signed ? _mm512_cvtepi8_epi32(bytes) : _mm512_cvtepu8_epi32(bytes));
#elif defined(FOR_AVX2)
    __m128i bytes = _mm_loadu_si64(from);
    return (VecInt)(is_signed ? _mm256_cvtepi8_epi32(bytes) : _mm256_cvtepu8_epi32(bytes));
#else
    VecByte bytes;
    memcpy(&bytes, from, sizeof bytes);
    VecInt words = __builtin_convertvector(bytes, VecInt);
    return is_signed ? (words ^ 0x80) - 0x80 : words;
#endif
}

INLINE void store_low_bytes(char *to, VecInt words)
{
#if defined(FOR_AVX512)
    _mm_storeu_epi8(to, _mm512_cvtepi32_epi8((__m512i)words));
#elif defined(FOR_AVX2)
    __m256i low = (__m256i)(words & 0xFF);
    __m128i halves = _mm_packus_epi32(_mm256_castsi256_si128(low), _mm256_extracti128_si256(low, 1));
    _mm_storeu_si64(to, _mm_packus_epi16(halves, halves));
#else
    VecByte bytes = __builtin_convertvector(words, VecByte);
    memcpy(to, &bytes, sizeof bytes);
#endif
}

/* Truncates four vectors of floats, and saturates them to bytes. NaN gives 0. */
#if defined(X86)
INLINE void store_saturated_bytes(char *to, const float *from, bool is_signed)
{
#if defined(FOR_AVX512)
    typedef __m512i Register;
    const VecInt order = {0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15};
#else
    typedef __m256i Register;
    const VecInt order = {0, 4, 1, 5, 2, 6, 3, 7};
#endif
    /* NaN and what i32 does not hold convert to INT32_MIN, which the packs take to the lowest byte. */
    Register words[4];
    UNROLLED
    for (ptrdiff_t i = 0; i < 4; i++) {
        Vec x = vec_at_most(vec_load(from + i * VEC_LANES), vec_splat(UINT8_MAX));
        words[i] = X86(cvttps_epi32)(is_signed ? (Vec)((VecInt)x & ~vec_is_nan(x)) : x);
    }
    Register low = X86(packs_epi32)(words[0], words[1]), high = X86(packs_epi32)(words[2], words[3]);
    Register bytes = is_signed ? X86(packs_epi16)(low, high) : X86(packus_epi16)(low, high);
    /* A pack works on each 128 bits apart. */
#if defined(FOR_AVX512)
    _mm512_storeu_si512(to, _mm512_permutexvar_epi32((Register)order, bytes));
#else
    _mm256_storeu_si256((void *)to, _mm256_permutevar8x32_epi32(bytes, (Register)order));
#endif
}
#endif

#endif
