/* What the integer microkernels share: their instructions, and the way from 32-bit sums to stored results. */
#ifndef DIMC_RUNTIME_CPU_CONTRACT_INTEGER_TILE_H
#define DIMC_RUNTIME_CPU_CONTRACT_INTEGER_TILE_H

#include "runtime/cpu/contract/register_tile.h"
#include "runtime/cpu/contract/strips_simd.h"
#include "runtime/cpu/machine/conversions.h"

#if defined(FOR_NEON)
#include <sys/auxv.h>
#endif

typedef enum DotKind {
    DOT_ANY,
    DOT_SMALL,  /* no two products together pass 16 bits */
    DOT_NATIVE, /* the processor has an instruction for it */
} DotKind;

typedef int16_t VecShort __attribute__((vector_size(sizeof(Vec))));

/* In each lane: the product of the low halves plus that of the high halves. One factor of each product must
 * fit in a byte. */
INLINE VecBits multiply_pairs(VecShort a, VecShort b)
{
#if defined(FOR_AVX512)
    return (VecBits)_mm512_madd_epi16((__m512i)a, (__m512i)b);
#elif defined(FOR_AVX2)
    return (VecBits)_mm256_madd_epi16((__m256i)a, (__m256i)b);
#else
    VecInt low = ((VecInt)((VecBits)a << 16) >> 16) * ((VecInt)((VecBits)b << 16) >> 16);
    return (VecBits)(low + ((VecInt)a >> 16) * ((VecInt)b >> 16));
#endif
}

static inline bool has_native_dot(void)
{
#if defined(FOR_AVX512)
    return __builtin_cpu_supports("avx512vnni");
#elif defined(FOR_NEON)
    return getauxval(AT_HWCAP) & HWCAP_ASIMDDP;
#else
    return false;
#endif
}

INLINE VecBits load_words(const void *words)
{
    return (VecBits)vec_load(words);
}

INLINE Vec as_floats(VecBits sums)
{
    return __builtin_convertvector((VecInt)sums, Vec);
}

/* Adding 1.5 * 2^23 rounds, and leaves the whole number in the low bits. */
INLINE void store_levels(char *to, Vec x, int zero, int count)
{
    VecInt levels = (VecInt)((VecBits)(x + 0x1.8p23F) + (uint32_t)zero);
    char bytes[VEC_LANES];
    store_low_bytes(count == VEC_LANES ? to : bytes, levels);
    if (count < VEC_LANES)
        memcpy(to, bytes, (size_t)count);
}

/* The sums of some rows for one vector of columns. `room` is a constant, and the first `rows` count. */
typedef struct SumColumn {
    VecBits sums[DEPTHWISE_ROWS];
    int room;
    int64_t row, rows, column;
} SumColumn;

#define EACH_ROW(of) UNROLLED for (int64_t i = 0; i < (of).room; i++)

/* The sum of (x - x_zero) * (w - w_zero) is sum(x * w) - x_zero * sum(w - w_zero) - w_zero * sum(x). A sum
 * starts at the second of these terms. */
INLINE VecBits starting_sum(const StripProduct *product, int64_t column)
{
    return load_words(product->strips->sums + product->strip * VEC_LANES + column) *
           (uint32_t)-product->x_zero;
}

/* Finishes and stores one vector in any of the ways that a product may ask for. */
static void finish_vector(const StripProduct *product, VecBits sum, int64_t row, int64_t column)
{
    const Strips *strips = product->strips;
    const Destination *destination = &product->destination;
    int count = lanes_in(product->columns - column);
    int64_t table = product->strip * VEC_LANES + column, at = row * product->result_stride + column;
    Vec zeros = zeros_at(strips, table);
    if (product->row_sums)
        sum -= (VecBits) __builtin_convertvector(zeros, VecInt) * (uint32_t)product->row_sums[row];
    Vec y = vec_fma(as_floats(sum), vec_load(strips->scales + table) * product->data->x_scale,
                    destination->bias ? load_some(destination->bias + column, count) : (Vec){0});
    if (destination->addend)
        y += load_some(destination->addend + at, count);
    y = vec_at_most(vec_at_least(y, vec_splat(destination->low)), vec_splat(destination->high));
    if (product->levels)
        store_levels(product->levels + at, y, product->data->level_zero, count);
    else
        vec_store_part(destination->result + at, product->data->stores_sums ? (Vec)sum : y, count);
}

/* The same for whole vectors in registers, with each choice made once. */
INLINE void finish_whole_vectors(const StripProduct *product, SumColumn own)
{
    const Strips *strips = product->strips;
    const Destination *destination = &product->destination;
    const int64_t table = product->strip * VEC_LANES + own.column, stride = product->result_stride;
    const int64_t at = own.row * stride + own.column;
    if (product->row_sums) {
        VecBits zeros = (VecBits) __builtin_convertvector(zeros_at(strips, table), VecInt);
        EACH_ROW (own)
            own.sums[i] -= zeros * (uint32_t)product->row_sums[own.row + i];
    }
    Vec scale = vec_load(strips->scales + table) * product->data->x_scale, y[DEPTHWISE_ROWS];
    Vec bias = destination->bias ? vec_load(destination->bias + own.column) : (Vec){0};
    EACH_ROW (own)
        y[i] = vec_fma(as_floats(own.sums[i]), scale, bias);
    if (destination->addend)
        EACH_ROW (own)
            y[i] += vec_load(destination->addend + at + i * stride);
    EACH_ROW (own)
        y[i] = vec_at_most(vec_at_least(y[i], vec_splat(destination->low)), vec_splat(destination->high));
    char *levels = product->levels;
    float *result = destination->result;
    int level_zero = product->data->level_zero;
    if (levels)
        EACH_ROW (own)
            store_levels(levels + at + i * stride, y[i], level_zero, VEC_LANES);
    else if (product->data->stores_sums)
        EACH_ROW (own)
            vec_store(result + at + i * stride, (Vec)own.sums[i]);
    else
        EACH_ROW (own)
            vec_store(result + at + i * stride, y[i]);
}

INLINE void finish_sums(const StripProduct *product, SumColumn own)
{
    if (own.rows >= own.room && own.column + VEC_LANES <= product->columns) {
        finish_whole_vectors(product, own);
        return;
    }
    VecBits spilled[DEPTHWISE_ROWS];
    EACH_ROW (own)
        spilled[i] = own.sums[i];
    for (int64_t i = 0; i < MIN(own.rows, own.room); i++)
        finish_vector(product, spilled[i], own.row + i, own.column);
}

#endif
