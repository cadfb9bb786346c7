/* All products rest on `dot`, which adds four products of an unsigned and a signed byte to each 32-bit lane.
 */
#include "runtime/cpu/contract/integer_simd.h"

#include "runtime/cpu/contract/register_tile.h"
#include "runtime/cpu/machine/conversions.h"

#if defined(FOR_NEON)
#include <sys/auxv.h>
#endif

typedef enum DotKind {
    DOT_ANY,
    DOT_SMALL,  /* no two products together pass 16 bits */
    DOT_NATIVE, /* the processor has an instruction for it */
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

#if defined(FOR_NEON)
/* In assembly, since the file is built for processors without it too. */
INLINE VecBits signed_dot(VecBits sum, VecBits a, VecBits b)
{
    __asm__(".arch armv8.2-a+dotprod\n\tsdot %0.4s, %1.16b, %2.16b" : "+w"(sum) : "w"(a), "w"(b));
    return sum;
}
#endif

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

static bool has_native_dot(void)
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
    Vec zeros = strips->zeros ? vec_load(strips->zeros + table) : vec_splat(strips->zero);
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
        VecBits zeros = (VecBits) __builtin_convertvector(
            strips->zeros ? vec_load(strips->zeros + table) : vec_splat(strips->zero), VecInt);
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

/* sum + x * w in each lane, where x fits 16 bits, and the upper half of w has been cleared. */
INLINE VecBits add_product(DotKind kind, VecBits sum, VecInt x, VecBits w)
{
#if defined(FOR_AVX512)
    if (kind == DOT_NATIVE) {
        __asm__("vpdpwssd %2, %1, %0" : "+v"(sum) : "v"(x), "v"(w));
        return sum;
    }
#endif
    (void)kind;
#if defined(X86)
    return sum + multiply_pairs((VecShort)x, (VecShort)w);
#else
    return sum + (VecBits)x * (VecBits)((VecInt)(w << 16) >> 16);
#endif
}

INLINE VecBits depthwise_weights(const StripProduct *product, int64_t column, int64_t tap)
{
    const Strips *strips = product->strips;
    return load_words(strips->levels + (product->strip * VEC_LANES + column) * strips->terms +
                      tap * VEC_LANES) &
           0xFFFF;
}

static void convolve_rows(const StripProduct *product)
{
    for (int64_t row = 0; row < product->rows; row += DEPTHWISE_ROWS) {
        for (int64_t column = 0; column < product->columns; column += VEC_LANES) {
            const char *x = (const char *)product->x + row * product->x_stride + column;
            SumColumn own = {
                .room = DEPTHWISE_ROWS, .row = row, .rows = product->rows - row, .column = column};
            EACH_ROW (own)
                own.sums[i] = starting_sum(product, column);
            for (int64_t tap = 0; tap < product->strips->terms; tap++, x += product->columns) {
                VecBits w = depthwise_weights(product, column, tap);
                EACH_ROW (own)
                    own.sums[i] =
                        add_product(DOT_ANY, own.sums[i], load_bytes(x + i * product->x_stride, false), w);
            }
            finish_sums(product, own);
        }
    }
}

/* The constants of a template. */
typedef struct WindowShape {
    DotKind kind;
    bool is_signed;
    int width, stride;
} WindowShape;

INLINE void add_window_line(SumColumn *own, const StripProduct *product, const ByteWindows *windows, int line,
                            WindowShape shape)
{
    VecBits w[WIDEST_DEPTHWISE];
    UNROLLED
    for (int k = 0; k < shape.width; k++)
        w[k] = depthwise_weights(product, own->column, line * shape.width + k);
    UNROLLED
    for (int j = 0; j < (DEPTHWISE_ROWS - 1) * shape.stride + shape.width; j++) {
        VecInt x = load_bytes(windows->sources[line][j] + own->column, shape.is_signed);
        EACH_ROW (*own)
            if (j >= i * shape.stride && j < i * shape.stride + shape.width)
                own->sums[i] = add_product(shape.kind, own->sums[i], x, w[j - i * shape.stride]);
    }
}

INLINE void add_windows(SumColumn *own, const StripProduct *product, const ByteWindows *windows,
                        WindowShape shape)
{
    for (int line = 0; line < windows->lines; line++)
        add_window_line(own, product, windows, line, shape);
}

#define WINDOWS_OF(width, stride)                                                                            \
    case (width)*4 + (stride):                                                                               \
        add_windows(&own, product, windows, (WindowShape){kind, is_signed, width, stride});                  \
        break;

INLINE void convolve_windows_as(const StripProduct *product, const ByteWindows *windows, DotKind kind,
                                bool is_signed)
{
    for (int64_t column = 0; column < product->columns; column += VEC_LANES) {
        SumColumn own = {
            .room = DEPTHWISE_ROWS, .row = windows->row, .rows = windows->count, .column = column};
        EACH_ROW (own)
            own.sums[i] = starting_sum(product, column);
        switch (windows->width * 4 + windows->stride) {
            WINDOWS_OF(3, 1)
            WINDOWS_OF(3, 2)
            WINDOWS_OF(5, 1) WINDOWS_OF(5, 2) WINDOWS_OF(7, 1) WINDOWS_OF(7, 2) default : break;
        }
        finish_sums(product, own);
    }
}

static void convolve_windows(const StripProduct *product, const ByteWindows *windows)
{
    if (VEC_LANES == 16 && has_native_dot() && windows->is_signed)
        convolve_windows_as(product, windows, DOT_NATIVE, true);
    else if (VEC_LANES == 16 && has_native_dot())
        convolve_windows_as(product, windows, DOT_NATIVE, false);
    else if (windows->is_signed)
        convolve_windows_as(product, windows, DOT_ANY, true);
    else
        convolve_windows_as(product, windows, DOT_ANY, false);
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

const IntegerMicrokernels ISA_NAME(integer_microkernels) = {multiply_bytes,   multiply_blocks, convolve_rows,
                                                            convolve_windows, flip_signs,      sum_bytes};
