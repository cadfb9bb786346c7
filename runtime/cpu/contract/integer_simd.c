/* All products rest on `dot`, which adds four products of an unsigned and a signed byte to each 32-bit lane.
 */
#include "runtime/cpu/contract/integer_simd.h"

#include "runtime/cpu/contract/register_tile.h"
#include "runtime/cpu/machine/conversions.h"

typedef enum DotKind {
    DOT_ANY,
    DOT_SMALL, /* no two products together pass 16 bits */
    DOT_VNNI,  /* the processor has an instruction for it */
} DotKind;

enum {
    BYTE_ROWS = VEC_REGISTERS == 32 ? TILE_ROWS : 4,
    BYTE_STRIPS = PANEL_VECTORS,
    BLOCK_ROWS =
        VEC_REGISTERS == 32 ? TILE_ROWS : 2, /* each sum has a register for its block and one in all */
    BLOCK_STRIPS = 2,
    ROW_STRIPS = 4, /* for a single row */
};

typedef int16_t VecShort __attribute__((vector_size(sizeof(Vec))));
typedef uint16_t VecUnsignedShort __attribute__((vector_size(sizeof(Vec))));
typedef VecBits IntegerSums[TILE_ROWS][ROW_STRIPS];

/* In each lane: the product of the low halves plus that of the high ones. One of each pair is a byte's value.
 */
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

INLINE VecBits dot(DotKind kind, VecBits sum, VecBits unsigned_bytes, VecBits signed_bytes)
{
#if defined(FOR_AVX512)
    if (kind == DOT_VNNI) { /* in assembly, since the file is built for processors without it too */
        __asm__("vpdpbusd %2, %1, %0" : "+v"(sum) : "v"(unsigned_bytes), "v"(signed_bytes));
        return sum;
    }
    if (kind == DOT_SMALL)
        return sum +
               multiply_pairs((VecShort)_mm512_maddubs_epi16((__m512i)unsigned_bytes, (__m512i)signed_bytes),
                              (VecShort){0} + 1);
#elif defined(FOR_AVX2)
    if (kind == DOT_SMALL)
        return sum +
               multiply_pairs((VecShort)_mm256_maddubs_epi16((__m256i)unsigned_bytes, (__m256i)signed_bytes),
                              (VecShort){0} + 1);
#else
    (void)kind;
#endif
    VecUnsignedShort u = (VecUnsignedShort)unsigned_bytes, s = (VecUnsignedShort)signed_bytes;
    return sum + multiply_pairs((VecShort)(u & 0xFF), (VecShort)(s << 8) >> 8) +
           multiply_pairs((VecShort)(u >> 8), (VecShort)s >> 8);
}

static bool has_vnni(void)
{
#if defined(FOR_AVX512)
    return __builtin_cpu_supports("avx512vnni");
#else
    return false;
#endif
}

INLINE VecBits load_words(const void *words)
{
    return (VecBits)vec_load(words);
}

INLINE VecBits splat_word(const char *bytes)
{
    uint32_t word;
    memcpy(&word, bytes, sizeof word);
    return word - (VecBits){0};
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

/* The sum of (x - x_zero) * (w - w_zero) is sum(x * w) - x_zero * sum(w - w_zero) - w_zero * sum(x). This
 * finishes and stores `rows` vectors of the first of those sums, which lie `spacing` apart. */
static void finish_sums(const StripProduct *product, const VecBits *sums, int spacing, int64_t row,
                        int64_t rows, int64_t column)
{
    const Strips *strips = product->strips;
    const Destination destination = product->destination;
    int count = lanes_in(product->columns - column), level_zero = product->data->level_zero;
    int64_t table = product->strip * VEC_LANES + column, stride = product->result_stride,
            at = row * stride + column;
    VecBits offset = load_words(strips->sums + table) * (uint32_t)product->x_zero;
    Vec zeros = strips->zeros ? vec_load(strips->zeros + table) : vec_splat(strips->zero);
    Vec scale = vec_load(strips->scales + table) * product->data->x_scale;
    Vec bias = destination.bias ? load_some(destination.bias + column, count) : (Vec){0};
    Vec low = vec_splat(destination.low), high = vec_splat(destination.high);
    const int32_t *row_sums = product->row_sums;
    char *levels = product->levels;
    bool stores_sums = product->data->stores_sums;
    for (int64_t i = 0; i < rows; i++, at += stride) {
        VecBits sum = sums[i * spacing] - offset;
        if (row_sums)
            sum -= (VecBits) __builtin_convertvector(zeros, VecInt) * (uint32_t)row_sums[row + i];
        Vec y = vec_fma(as_floats(sum), scale, bias);
        if (destination.addend)
            y += load_some(destination.addend + at, count);
        y = stores_sums ? (Vec)sum : vec_at_most(vec_at_least(y, low), high);
        if (levels)
            store_levels(levels + at, y, level_zero, count);
        else if (count == VEC_LANES)
            vec_store(destination.result + at, y);
        else
            vec_store_part(destination.result + at, y, count);
    }
}

/* A tile at the end repeats its last row. */
INLINE void point_at_rows(const StripProduct *product, int64_t row, int rows, const char **x)
{
    FOR_EACH_SUM (rows, 1)
        x[i] = (const char *)product->x + MIN(row + i, product->rows - 1) * product->x_stride;
}

INLINE void multiply_byte_tile(DotKind kind, const StripProduct *product, int64_t row, int64_t column,
                               int rows, int vectors)
{
    const Strips *strips = product->strips;
    const int64_t strip_words = strips->words * VEC_LANES, end = 4 * strips->words;
    const uint32_t *words = strips->levels + (product->strip + column / VEC_LANES) * strip_words;
    /* Together the row tiles prefetch the next strips, each a line for every word. */
    int64_t ahead = vectors * strip_words + row / rows % vectors * strip_words;
    const char *x[TILE_ROWS];
    IntegerSums sums, spilled;
    point_at_rows(product, row, rows, x);
    FOR_EACH_SUM (rows, vectors)
        sums[i][v] = (VecBits){0};
    for (int64_t k = 0; k < end; k += 4, words += VEC_LANES) {
        VecBits w[ROW_STRIPS];
        FOR_EACH_SUM (1, vectors) {
            w[v] = load_words(words + v * strip_words);
            if (rows == 1)
                prefetch((const float *)(const void *)words, v * strip_words + STRIP_PREFETCH_WORDS);
        }
        if (rows > 1)
            prefetch_for_later((const float *)(const void *)words, ahead);
        FOR_EACH_SUM (rows, vectors)
            sums[i][v] = dot(kind, sums[i][v], splat_word(x[i] + k), w[v]);
    }
    FOR_EACH_SUM (rows, vectors)
        spilled[i][v] = sums[i][v];
    for (int64_t v = 0; v < vectors; v++)
        finish_sums(product, &spilled[0][v], ROW_STRIPS, row, MIN(rows, product->rows - row),
                    column + v * VEC_LANES);
}

/* Over one block, the sum of x * (level - zero) * scale is scale * (x_scale * dot - zero * sum(x)). */
INLINE void multiply_block_tile(DotKind kind, const StripProduct *product, int64_t row, int64_t column,
                                int rows, int vectors)
{
    const Strips *strips = product->strips;
    const int64_t strip = product->strip + column / VEC_LANES, strip_words = strips->words * VEC_LANES;
    const int64_t blocks = strips->blocks, block_terms = strips->block;
    const uint32_t *words = strips->levels + strip * strip_words;
    const char *x[TILE_ROWS];
    const float *x_blocks = product->x_blocks + 2 * row * blocks;
    Sums totals, spilled;
    point_at_rows(product, row, rows, x);
    FOR_EACH_SUM (rows, vectors)
        totals[i][v] = (Vec){0};
    for (int64_t block = 0, k = 0; block < blocks; block++, x_blocks += 2) {
        IntegerSums sums;
        FOR_EACH_SUM (rows, vectors)
            sums[i][v] = (VecBits){0};
        for (int64_t end = k + block_terms; k < end; k += 8, words += VEC_LANES) {
            VecBits low[ROW_STRIPS], high[ROW_STRIPS];
            FOR_EACH_SUM (1, vectors) {
                low[v] = load_words(words + v * strip_words) & 0x0F0F0F0F;
                high[v] = load_words(words + v * strip_words) >> 4 & 0x0F0F0F0F;
                prefetch((const float *)(const void *)words, v * strip_words + STRIP_PREFETCH_WORDS);
            }
            FOR_EACH_SUM (rows, vectors)
                sums[i][v] = dot(kind, sums[i][v], low[v], splat_word(x[i] + k));
            FOR_EACH_SUM (rows, vectors)
                sums[i][v] = dot(kind, sums[i][v], high[v], splat_word(x[i] + k + 4));
        }
        FOR_EACH_SUM (rows, vectors) {
            int64_t at = ((strip + v) * blocks + block) * VEC_LANES;
            Vec zero = strips->zeros ? vec_load(strips->zeros + at) : vec_splat(strips->zero);
            Vec sum = vec_fma(as_floats(sums[i][v]), vec_splat(x_blocks[2 * i * blocks]),
                              -zero * x_blocks[2 * i * blocks + 1]);
            totals[i][v] = vec_fma(sum, vec_load(strips->scales + at), totals[i][v]);
            if (rows == 1)
                prefetch(strips->scales, at + STRIP_PREFETCH_WORDS / 2);
        }
    }
    FOR_EACH_SUM (rows, vectors)
        spilled[i][v] = totals[i][v];
    for (int64_t i = 0; i < MIN(rows, product->rows - row); i++)
        for (int64_t v = 0, own = column; v < vectors; v++, own += VEC_LANES)
            store_edge(&product->destination, false, spilled[i][v], (row + i) * product->result_stride + own,
                       own, lanes_in(product->columns - own));
}

/* Multiplies all rows with `vectors` strips at a time, while there are so many. Returns the next column. */
INLINE int64_t multiply_tiles(DotKind kind, bool in_blocks, const StripProduct *product, int64_t column,
                              int rows, int vectors)
{
    for (; product->columns - column > (int64_t)(vectors - 1) * VEC_LANES;
         column += (int64_t)vectors * VEC_LANES) {
        for (int64_t row = 0; row < product->rows; row += rows) {
            if (in_blocks)
                multiply_block_tile(kind, product, row, column, rows, vectors);
            else
                multiply_byte_tile(kind, product, row, column, rows, vectors);
        }
    }
    return column;
}

INLINE void multiply(DotKind kind, bool in_blocks, const StripProduct *product)
{
    const int rows = in_blocks ? BLOCK_ROWS : BYTE_ROWS, widest = in_blocks ? BLOCK_STRIPS : BYTE_STRIPS;
    if (product->rows <= 2) {
        multiply_tiles(kind, in_blocks, product, multiply_tiles(kind, in_blocks, product, 0, 1, ROW_STRIPS),
                       1, 1);
        return;
    }
    int64_t column = multiply_tiles(kind, in_blocks, product, 0, rows, widest);
    if (widest > 2)
        column = multiply_tiles(kind, in_blocks, product, column, rows, 2);
    multiply_tiles(kind, in_blocks, product, column, rows, 1);
}

static void multiply_bytes(const StripProduct *product)
{
    if (has_vnni())
        multiply(DOT_VNNI, false, product);
    else if (VEC_LANES >= 8 && product->strips->is_small)
        multiply(DOT_SMALL, false, product);
    else
        multiply(DOT_ANY, false, product);
}

static void multiply_blocks(const StripProduct *product)
{
    if (has_vnni())
        multiply(DOT_VNNI, true, product);
    else
        multiply(DOT_SMALL, true, product);
}

/* A byte of x fills the low half of its lane alone, so one multiplication of pairs is one product. */
static void convolve_depthwise(const StripProduct *product)
{
    enum { ROWS = 2 * TILE_ROWS };
    const Strips *strips = product->strips;
    const int64_t taps = strips->terms, columns = product->columns, stride = product->x_stride;
    for (int64_t row = 0; row < product->rows; row += ROWS) {
        int64_t rows = MIN(ROWS, product->rows - row);
        for (int64_t column = 0; column < columns; column += VEC_LANES) {
            const uint32_t *words = strips->levels + (product->strip * VEC_LANES + column) * taps;
            const char *x = (const char *)product->x + row * stride + column;
            VecBits sums[ROWS] = {{0}}, spilled[ROWS];
            for (int64_t tap = 0; tap < taps; tap++, x += columns) {
                VecShort w = (VecShort)load_words(words + tap * VEC_LANES);
                FOR_EACH_SUM (ROWS, 1)
                    sums[i] += multiply_pairs((VecShort)load_bytes(x + i * stride, false), w);
            }
            FOR_EACH_SUM (ROWS, 1)
                spilled[i] = sums[i];
            finish_sums(product, spilled, 1, row, rows, column);
        }
    }
}

static void flip_signs(uint8_t *bytes, int64_t count)
{
    int64_t at = 0;
    for (; at + (int64_t)sizeof(Vec) <= count; at += sizeof(Vec))
        memcpy(bytes + at, &(VecBits[]){load_words(bytes + at) ^ 0x80808080}, sizeof(Vec));
    for (; at < count; at++)
        bytes[at] ^= 0x80;
}

static int32_t sum_bytes(const uint8_t *bytes, int64_t count, bool is_signed)
{
    uint32_t total = 0;
    int64_t at = 0;
#if defined(X86)
    for (__m128i flip = _mm_set1_epi8(is_signed ? INT8_MIN : 0); at + 16 <= count; at += 16) {
        __m128i halves =
            _mm_sad_epu8(_mm_loadu_si128((const void *)(bytes + at)) ^ flip, _mm_setzero_si128());
        total += (uint32_t)(halves[0] + halves[1]);
    }
#endif
    for (; at < count; at++)
        total += bytes[at] ^ (is_signed ? 0x80U : 0);
    return (int32_t)(total - (is_signed ? 0x80 * (uint32_t)count : 0));
}

const IntegerMicrokernels ISA_NAME(integer_microkernels) = {multiply_bytes, multiply_blocks,
                                                            convolve_depthwise, flip_signs, sum_bytes};
