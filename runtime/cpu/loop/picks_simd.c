#include "runtime/cpu/loop/picks.h"

#include "base/env.h"
#include "runtime/cpu/machine/vector.h"

enum {
    WORD_LANES = VEC_LANES / 2,
    LONG_ROW_BYTES = 2048, /* from here on memcpy repays its call */
    WINDOWED_COLUMNS = 512,
    ROWS_FOR_WINDOWS = 3, /* with fewer, finding the windows costs more than they save */
};

/* Unsigned, so that the offset of a bad index wraps. */
typedef uint64_t Words __attribute__((vector_size(8 * WORD_LANES)));

static void ramp(int64_t *to, int64_t count, int64_t first, int64_t step)
{
    static const uint64_t numbers[8] = {0, 1, 2, 3, 4, 5, 6, 7};
    Words words;
    memcpy(&words, numbers, sizeof words);
    words = words * (uint64_t)step + (uint64_t)first;
    int64_t i = 0;
    for (; i + WORD_LANES <= count; i += WORD_LANES, words += (uint64_t)step * WORD_LANES)
        memcpy(to + i, &words, sizeof words);
    for (; i < count; i++)
        to[i] = (int64_t)((uint64_t)first + (uint64_t)i * (uint64_t)step);
}

/* For dense indices of i64. A position is inside if neither it nor size - 1 - position has the sign bit. */
INLINE bool add_vectors_of_offsets(int64_t *offsets, IndexRun run, int64_t count, bool multiplies)
{
    Words outside = {0}, position, sum;
    for (int64_t i = 0; i < count; i += WORD_LANES) {
        memcpy(&position, run.first + 8 * i, sizeof position);
        memcpy(&sum, offsets + i, sizeof sum);
        position += -(position >> 63) & (uint64_t)run.size;
        outside |= position | ((uint64_t)run.size - 1 - position);
        sum += multiplies ? position * (uint64_t)run.stride : position;
        memcpy(offsets + i, &sum, sizeof sum);
    }
    uint64_t any = 0;
    for (int lane = 0; lane < WORD_LANES; lane++)
        any |= outside[lane];
    return !(any >> 63);
}

/* Negative for an index that is below the axis. */
INLINE int64_t position_at(const IndexRun *run, int64_t i)
{
    int64_t index;
    int32_t narrow;
    if (run->dtype == I64) {
        memcpy(&index, run->first + 8 * i * run->spacing, sizeof index);
    } else if (run->dtype == I32) {
        memcpy(&narrow, run->first + 4 * i * run->spacing, sizeof narrow);
        index = narrow;
    } else {
        index = scalar_load(run->dtype, run->first + i * run->spacing * (int64_t)dtype_size(run->dtype), 0).i;
    }
    return index < 0 && run->dtype != U64 ? index + run->size : index;
}

static bool add_offsets(int64_t *offsets, const IndexRun *indices)
{
    IndexRun run = *indices;
    int64_t done = run.dtype == I64 && run.spacing == 1 ? run.count - run.count % WORD_LANES : 0;
    if (done && !(run.stride == 1 ? add_vectors_of_offsets(offsets, run, done, false)
                                  : add_vectors_of_offsets(offsets, run, done, true)))
        return false;
    for (int64_t i = done; i < run.count; i++) {
        int64_t position = position_at(&run, i);
        if ((uint64_t)position >= (uint64_t)run.size)
            return false;
        offsets[i] += position * run.stride;
    }
    return true;
}

/* The last vector overlaps the one before it. */
INLINE void copy_row(char *to, const char *from, int64_t bytes)
{
    int64_t vector = sizeof(Vec);
    if (bytes < vector || bytes >= LONG_ROW_BYTES) {
        memcpy(to, from, (size_t)bytes);
        return;
    }
    for (int64_t at = 0; at < bytes; at += vector)
        memcpy(to + MIN(at, bytes - vector), from + MIN(at, bytes - vector), sizeof(Vec));
}

INLINE void pick_each(char *to, int64_t to_stride, const char *from, const int64_t *offsets, int64_t count,
                      int64_t size)
{
    _Pragma("GCC unroll 4") for (int64_t i = 0; i < count; i++)
        memcpy(to + i * to_stride * size, from + (offsets ? offsets[i] : i) * size, (size_t)size);
}

INLINE void pick_elements(Picking p, int64_t size)
{
    for (int64_t r = 0; r < p.rows; r++) {
        char *to = p.to + r * p.to_row_stride * size;
        const char *from = p.table + p.row_offsets[r] * size;
        if (p.column_offsets)
            pick_each(to, p.to_column_stride, from, p.column_offsets, p.columns, size);
        else if (p.to_column_stride == 1)
            copy_row(to, from, p.columns * size);
        else
            pick_each(to, p.to_column_stride, from, NULL, p.columns, size);
    }
}

static void pick_nibbles(Picking p)
{
    int sign = p.dtype == I4 ? 8 : 0;
    for (int64_t r = 0; r < p.rows; r++) {
        for (int64_t c = 0; c < p.columns; c++) {
            int64_t at = p.row_offsets[r] + (p.column_offsets ? p.column_offsets[c] : c);
            int nibble = (uint8_t)p.table[at >> 1] >> 4 * (at & 1) & 0xF;
            p.to[r * p.to_row_stride + c * p.to_column_stride] = (char)((nibble ^ sign) - sign);
        }
    }
}

#if defined(X86)
/* The elements that one vector of columns picks often lie within two vectors of the table, as they do where
 * an image is padded, flipped or resized. They then take one load and one permutation, or two. */
typedef struct Window {
    VecInt lanes;
    int64_t first;
    int length; /* 0 if the elements lie farther apart */
} Window;

INLINE void find_window(Window *window, const int64_t *offsets)
{
    int64_t least = offsets[0], most = least;
    for (int i = 1; i < VEC_LANES; i++) {
        least = MIN(least, offsets[i]);
        most = MAX(most, offsets[i]);
    }
    typedef int64_t Offsets __attribute__((vector_size(8 * VEC_LANES)));
    Offsets all;
    memcpy(&all, offsets, sizeof all);
    *window = (Window){__builtin_convertvector(all - least, VecInt), least,
                       (most - least) / 2 < VEC_LANES ? (int)(most - least) + 1 : 0};
}

INLINE Vec permuted(Vec x, VecInt lanes)
{
#if defined(FOR_AVX512)
    return _mm512_permutexvar_ps((__m512i)lanes, x);
#else
    return _mm256_permutevar8x32_ps(x, (__m256i)lanes);
#endif
}

INLINE Vec read_window(const char *row, const Window *window)
{
    const float *first = (const void *)(row + 4 * window->first);
    if (window->length <= VEC_LANES)
        return permuted(vec_load_part(first, window->length), window->lanes);
    return vec_select(window->lanes < VEC_LANES, permuted(vec_load_part(first, VEC_LANES), window->lanes),
                      permuted(vec_load_part(first + VEC_LANES, window->length - VEC_LANES), window->lanes));
}

/* For the columns from `begin` up to `end`, of 4 bytes. The last vector overlaps the one before it. */
static void pick_through_windows(Picking p, int64_t begin, int64_t end)
{
    Window windows[WINDOWED_COLUMNS / VEC_LANES], *window = windows;
    for (int64_t c = begin; c < end; c += VEC_LANES)
        find_window(window++, p.column_offsets + MIN(c, end - VEC_LANES));
    for (int64_t r = 0; r < p.rows; r++) {
        const char *from = p.table + 4 * p.row_offsets[r];
        window = windows;
        for (int64_t c = begin; c < end; c += VEC_LANES, window++) {
            int64_t column = MIN(c, end - VEC_LANES);
            char *to = p.to + 4 * (r * p.to_row_stride + column);
            if (!window->length) {
                pick_each(to, 1, from, p.column_offsets + column, VEC_LANES, 4);
                continue;
            }
            Vec x = read_window(from, window);
            memcpy(to, &x, sizeof x);
        }
    }
}
#endif

static void pick_words(Picking p)
{
#if defined(X86)
    if (p.column_offsets && p.to_column_stride == 1 && p.rows >= ROWS_FOR_WINDOWS && p.columns >= VEC_LANES) {
        for (int64_t c = 0; c < p.columns; c += WINDOWED_COLUMNS)
            pick_through_windows(p, c, MIN(c + WINDOWED_COLUMNS, p.columns));
        return;
    }
#endif
    pick_elements(p, 4);
}

static void pick(const Picking *picking)
{
    switch (dtype_bits(picking->dtype)) {
    case 4: pick_nibbles(*picking); break;
    case 8: pick_elements(*picking, 1); break;
    case 16: pick_elements(*picking, 2); break;
    case 32: pick_words(*picking); break;
    default: pick_elements(*picking, 8);
    }
}

/* In one pass, so that the indices, the table and the result all stream at the same time. */
static bool pick_row(char *to, const char *from, int64_t stride, const IndexRun *indices, const char *ahead)
{
    enum { LINE_WORDS = 16 };
    IndexRun run = *indices;
    int64_t spacing = 4 * run.stride;
    for (int64_t first = 0; first < run.count; first += LINE_WORDS) {
        __builtin_prefetch(
            (const char *)((uintptr_t)ahead + 4 * (uintptr_t)first)); /* NOLINT(performance-no-int-to-ptr) */
        _Pragma("GCC unroll 4") for (int64_t c = first, end = MIN(first + LINE_WORDS, run.count); c < end;
                                     c++, from += 4 * stride)
        {
            int64_t position;
            memcpy(&position, run.first + 8 * c, sizeof position);
            if (__builtin_expect((uint64_t)position >= (uint64_t)run.size, 0)) {
                if (position >= 0 || position < -run.size)
                    return false;
                position += run.size;
            }
            memcpy(to + 4 * c, from + position * spacing, 4);
        }
    }
    return true;
}

const Picks ISA_NAME(picks) = {ramp, add_offsets, pick, pick_row};
