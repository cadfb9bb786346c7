#include "runtime/cpu/contract/strips_simd.h"

#include "runtime/cpu/contract/register_tile.h"
#include "runtime/cpu/machine/conversions.h"

INLINE int terms_in_word(DType dtype)
{
    return dtype == U4 ? 8 : dtype == I8 ? 4 : 2;
}

/* The levels of the term at that position of a vector of words. */
INLINE Vec levels_of(DType dtype, const uint32_t *words, int64_t position)
{
    if (dtype == F16 || dtype == BF16)
        return load_halves((const char *)words + position * 2 * VEC_LANES, dtype == BF16);
    VecBits bits = (VecBits)vec_load((const float *)(const void *)words);
    int bit = bit_of_term(dtype == U4, position);
    if (dtype == I8)
        return __builtin_convertvector((VecInt)(bits << (24 - bit)) >> 24, Vec);
#if defined(FOR_AVX512) /* a permutation reads only the low four bits of each index */
    return _mm512_permutexvar_ps((__m512i)(bits >> bit),
                                 (Vec){0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15});
#else
    return __builtin_convertvector((VecInt)(bits >> bit & 0xF), Vec);
#endif
}

INLINE void widen_strip(DType dtype, const Strips *strips, int64_t strip, int64_t first, int64_t depth,
                        float *to, int64_t width)
{
    const int each = terms_in_word(dtype);
    const uint32_t *words = strips->levels + strip * strips->words * VEC_LANES;
    for (int64_t term = first, block = first / strips->block; term < first + depth; block++) {
        int64_t end = MIN(first + depth, (block + 1) * strips->block);
        int64_t at = (strip * strips->blocks + block) * VEC_LANES;
        Vec zero = dtype_is_float(dtype) ? (Vec){0} : zeros_at(strips, at),
            scale = vec_load(strips->scales + at);
        while (term < end) {
            const uint32_t *word = words + term / each * VEC_LANES;
            int count = term % each == 0 && term + each <= end ? each : 1;
            if (count == 1) {
                vec_store(to, (levels_of(dtype, word, term % each) - zero) * scale);
            } else {
                __builtin_prefetch(word + (first + depth < strips->terms ? depth / each : 0) * VEC_LANES, 0,
                                   2);
                UNROLLED
                for (int i = 0; i < each; i++)
                    vec_store(to + i * width, (levels_of(dtype, word, i) - zero) * scale);
            }
            term += count;
            to += count * width;
        }
    }
}

static void widen(const Strips *strips, int64_t strip, int64_t columns, int64_t first, int64_t depth,
                  float *panels)
{
    int64_t padded = round_up(columns, VEC_LANES);
    for (int64_t column = 0; column < padded; column += VEC_LANES, strip++) {
        int64_t panel = column / PANEL * PANEL, width = MIN(padded - panel, PANEL);
        float *to = panels + panel * depth + (column - panel);
        switch (strips->dtype) {
        case F16: widen_strip(F16, strips, strip, first, depth, to, width); break;
        case BF16: widen_strip(BF16, strips, strip, first, depth, to, width); break;
        case I8: widen_strip(I8, strips, strip, first, depth, to, width); break;
        default: widen_strip(U4, strips, strip, first, depth, to, width);
        }
    }
}

/* sums[v] = the sum of x[k] * level k of strip v, over `count` terms from the start of a word. Returns the
 * sum of those x[k] in each lane. */
INLINE Vec sum_terms(DType dtype, const uint32_t *words, int64_t strip_words, const float *x, int64_t count,
                     int vectors, Vec *sums)
{
    const int each = terms_in_word(dtype);
    Vec x_sums[2] = {{0}};
    FOR_EACH_SUM (1, vectors)
        sums[v] = (Vec){0};
    for (; count >= each; count -= each, x += each, words += VEC_LANES) {
        FOR_EACH_SUM (1, vectors)
            prefetch((const float *)(const void *)words, v * strip_words + STRIP_PREFETCH_WORDS);
        FOR_EACH_SUM (each, vectors) {
            sums[v] = vec_fma(vec_splat(x[i]), levels_of(dtype, words + v * strip_words, i), sums[v]);
            if (v == 0 && !dtype_is_float(dtype))
                x_sums[i % 2] += vec_splat(x[i]);
        }
    }
    for (int64_t k = 0; k < count; k++) {
        x_sums[0] += vec_splat(x[k]);
        FOR_EACH_SUM (1, vectors)
            sums[v] = vec_fma(vec_splat(x[k]), levels_of(dtype, words + v * strip_words, k), sums[v]);
    }
    return x_sums[0] + x_sums[1];
}

/* Within a block, sum(x * (level - zero) * scale) = scale * (sum(x * level) - zero * sum(x)). */
INLINE void multiply_row(DType dtype, const StripProduct *product, int64_t row, int64_t column, int vectors)
{
    const Strips *strips = product->strips;
    const float *x = (const float *)product->x + row * product->x_stride;
    int64_t strip = product->strip + column / VEC_LANES, strip_words = strips->words * VEC_LANES;
    Vec totals[ROW_STRIPS] = {{0}}, sums[ROW_STRIPS];
    for (int64_t block = 0, term = 0; block < strips->blocks; block++) {
        for (int64_t end = (block + 1) * strips->block, count; term < end; term += count) {
            count = MIN(end - term, CHUNK_DEPTH);
            const uint32_t *words =
                strips->levels + strip * strip_words + term / terms_in_word(dtype) * VEC_LANES;
            Vec x_sum = sum_terms(dtype, words, strip_words, x + term, count, vectors, sums);
            FOR_EACH_SUM (1, vectors) {
                int64_t at = ((strip + v) * strips->blocks + block) * VEC_LANES;
                if (!dtype_is_float(dtype) && (strips->zeros || strips->zero != 0))
                    sums[v] = vec_fma(-zeros_at(strips, at), x_sum, sums[v]);
                totals[v] = vec_fma(sums[v], vec_load(strips->scales + at), totals[v]);
            }
        }
    }
    FOR_EACH_SUM (1, vectors) {
        int64_t own = column + v * VEC_LANES;
        store_edge(&product->destination, false, totals[v], row * product->result_stride + own, own,
                   lanes_in(product->columns - own));
    }
}

INLINE void multiply_floats_as(DType dtype, const StripProduct *product)
{
    for (int64_t column = 0; column < product->columns;) {
        bool is_wide = product->columns - column > (int64_t)(ROW_STRIPS - 1) * VEC_LANES;
        for (int64_t row = 0; row < product->rows; row++) {
            if (is_wide)
                multiply_row(dtype, product, row, column, ROW_STRIPS);
            else
                multiply_row(dtype, product, row, column, 1);
        }
        column += is_wide ? ROW_STRIPS * VEC_LANES : VEC_LANES;
    }
}

static void multiply_floats(const StripProduct *product)
{
    switch (product->strips->dtype) {
    case F16: multiply_floats_as(F16, product); break;
    case BF16: multiply_floats_as(BF16, product); break;
    case I8: multiply_floats_as(I8, product); break;
    default: multiply_floats_as(U4, product);
    }
}

const StripMicrokernels ISA_NAME(strip_microkernels) = {widen, multiply_floats};
