#include "runtime/cpu/contract/integer_simd.h"

#include "runtime/cpu/contract/integer_tile.h"

enum {
    BYTE_ROWS = VEC_REGISTERS == 32 ? TILE_ROWS : 4,
    BYTE_STRIPS = PANEL_VECTORS,
    /* With a scale for each block, a sum takes two registers: one for its block, and one for the total. */
    BLOCK_ROWS = VEC_REGISTERS == 32 ? TILE_ROWS : 2,
    BLOCK_STRIPS = 2,
};

typedef uint16_t VecUnsignedShort __attribute__((vector_size(sizeof(Vec))));
typedef VecBits IntegerSums[TILE_ROWS][ROW_STRIPS];

#if defined(FOR_NEON)
/* `sdot sum.4s, a.16b, b.16b`. The file is built for processors without it too, and gcc's and clang's
 * assemblers have no common way to allow one instruction. So it is encoded here, from symbols that give the
 * number of each register. */
INLINE VecBits signed_dot(VecBits sum, VecBits a, VecBits b)
{
    __asm__(".irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n"
            ".set .Lnumber_of_v\\n, \\n\n"
            ".endr\n"
            ".inst 0x4E809400 | .Lnumber_of_%0 | (.Lnumber_of_%1 << 5) | (.Lnumber_of_%2 << 16)"
            : "+w"(sum)
            : "w"(a), "w"(b));
    return sum;
}
#endif

/* Adds four products of an unsigned and a signed byte to each 32-bit lane. */
INLINE VecBits dot(DotKind kind, VecBits sum, VecBits unsigned_bytes, VecBits signed_bytes)
{
#if defined(FOR_AVX512)
    if (kind == DOT_NATIVE) { /* in assembly, since the file is built for processors without it too */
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
#elif defined(FOR_NEON)
    /* u = (u - 128) + 128. The compiler takes the second product out of the loop over a tile's rows. */
    if (kind == DOT_NATIVE)
        return signed_dot(sum, unsigned_bytes ^ 0x80808080, signed_bytes) -
               signed_dot((VecBits){0}, (VecBits){0} + 0x80808080, signed_bytes);
#else
    (void)kind;
#endif
    VecUnsignedShort u = (VecUnsignedShort)unsigned_bytes, s = (VecUnsignedShort)signed_bytes;
    return sum + multiply_pairs((VecShort)(u & 0xFF), (VecShort)(s << 8) >> 8) +
           multiply_pairs((VecShort)(u >> 8), (VecShort)s >> 8);
}

INLINE VecBits splat_word(const char *bytes)
{
    uint32_t word;
    memcpy(&word, bytes, sizeof word);
    return word - (VecBits){0};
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
    IntegerSums sums;
    point_at_rows(product, row, rows, x);
    FOR_EACH_SUM (rows, vectors)
        sums[i][v] = starting_sum(product, column + v * VEC_LANES);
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
    UNROLLED
    for (int64_t v = 0; v < vectors; v++) {
        SumColumn own = {
            .room = rows, .row = row, .rows = product->rows - row, .column = column + v * VEC_LANES};
        EACH_ROW (own)
            own.sums[i] = sums[i][v];
        finish_sums(product, own);
    }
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
            Vec zero = zeros_at(strips, at);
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
    if (has_native_dot())
        multiply(DOT_NATIVE, false, product);
    else if (VEC_LANES >= 8 && product->strips->is_small)
        multiply(DOT_SMALL, false, product);
    else
        multiply(DOT_ANY, false, product);
}

static void multiply_blocks(const StripProduct *product)
{
    if (has_native_dot())
        multiply(DOT_NATIVE, true, product);
    else
        multiply(DOT_SMALL, true, product);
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

const IntegerMicrokernels ISA_NAME(integer_microkernels) = {multiply_bytes, multiply_blocks, flip_signs,
                                                            sum_bytes};
