/* Elements are converted a vector at a time. Where they are strided, or do not fill a vector, they go through
 * a small dense buffer. Each function here moves both ways: `writes` is a constant, so each is built twice.
 */
#include "runtime/cpu/loop/tile_copy.h"

#include "base/env.h"
#include "runtime/cpu/machine/conversions.h"

enum { STAGED_ELEMENTS = 256 };

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types */
#define CONVERT(To, to, From, from)                                                                          \
    do {                                                                                                     \
        typedef From Before __attribute__((vector_size(sizeof(From) * VEC_LANES)));                          \
        typedef To After __attribute__((vector_size(sizeof(To) * VEC_LANES)));                               \
        Before source;                                                                                       \
        memcpy(&source, from, sizeof source);                                                                \
        After target = __builtin_convertvector(source, After);                                               \
        memcpy(to, &target, sizeof target);                                                                  \
    } while (0)
/* NOLINTEND(bugprone-macro-parentheses) */

/* For the types that i32 holds. */
INLINE VecInt load_integers(DType dtype, const char *elements)
{
    VecInt words;
    switch (dtype) {
    case I8:
    case U8: return load_bytes(elements, dtype == I8);
    case BOOL: return (load_bytes(elements, false) != 0) & 1;
    case I16: CONVERT(int32_t, &words, int16_t, elements); return words;
    case U16: CONVERT(int32_t, &words, uint16_t, elements); return words;
    default: memcpy(&words, elements, sizeof words); return words;
    }
}

INLINE void store_integers(DType dtype, char *elements, VecInt words)
{
    if (dtype == I8 || dtype == U8 || dtype == BOOL)
        store_low_bytes(elements, words);
    else if (dtype == I16 || dtype == U16)
        CONVERT(int16_t, elements, int32_t, &words);
    else
        memcpy(elements, &words, sizeof words);
}

INLINE void read_floats(DType dtype, const char *elements, float *values)
{
    switch (dtype) {
    case F16:
    case BF16: vec_store(values, load_halves(elements, dtype == BF16)); break;
    case F64: CONVERT(float, values, double, elements); break;
    case I64: CONVERT(float, values, int64_t, elements); break;
    case U64: CONVERT(float, values, uint64_t, elements); break;
    case U32: CONVERT(float, values, uint32_t, elements); break;
    default: vec_store(values, __builtin_convertvector(load_integers(dtype, elements), Vec));
    }
}

INLINE Vec clamped(Vec x, float low, float high)
{
    return vec_at_most(vec_at_least(x, vec_splat(low)), vec_splat(high));
}

INLINE void write_floats(DType dtype, char *elements, Vec x)
{
    switch (dtype) {
    case F16: memcpy(elements, &(VecHalf[]){vec_to_f16(x)}, sizeof(VecHalf)); break;
    case BF16: memcpy(elements, &(VecHalf[]){vec_to_bf16(x)}, sizeof(VecHalf)); break;
    case BOOL: store_integers(dtype, elements, (x != 0) & 1); break;
    case I8: store_integers(dtype, elements, small_to_i32(clamped(x, INT8_MIN, INT8_MAX))); break;
    case U8: store_integers(dtype, elements, small_to_i32(clamped(x, 0, UINT8_MAX))); break;
    case I16: store_integers(dtype, elements, small_to_i32(clamped(x, INT16_MIN, INT16_MAX))); break;
    case U16: store_integers(dtype, elements, small_to_i32(clamped(x, 0, UINT16_MAX))); break;
    default: store_integers(I32, elements, vec_to_i32(x));
    }
}

INLINE void move_wide(bool writes, DType dtype, char *elements, float *values)
{
    VecInt words;
    if (writes) {
        CONVERT(int32_t, &words, int64_t, values);
        store_integers(dtype, elements, words);
        return;
    }
    /* Each word is followed by its upper half. */
    words = load_integers(dtype, elements);
    VecInt signs = dtype == U32 ? (VecInt){0} : words >> 31;
    vec_store(values, (Vec)__builtin_shufflevector(words, signs, LOW_HALVES));
    vec_store(values + VEC_LANES, (Vec)__builtin_shufflevector(words, signs, HIGH_HALVES));
}

/* `count` is a multiple of VEC_LANES, and an element has `size` bytes. */
INLINE void convert_as(bool writes, DType dtype, int size, bool wide, char *elements, float *values,
                       int64_t count)
{
    for (int64_t i = 0; wide && size < 8 && !dtype_is_float(dtype) && i < count; i += VEC_LANES)
        move_wide(writes, dtype, elements + i * size, values + 2 * i);
    int64_t i = 0;
#if defined(X86)
    enum { PACKED = 4 * VEC_LANES };
    for (; writes && !wide && (dtype == I8 || dtype == U8) && i + PACKED <= count; i += PACKED)
        store_saturated_bytes(elements + i, values + i, dtype == I8);
#endif
    for (; !wide && i < count; i += VEC_LANES) {
        if (writes)
            write_floats(dtype, elements + i * size, vec_load(values + i));
        else
            read_floats(dtype, elements + i * size, values + i);
    }
}

INLINE void convert(bool writes, DType dtype, bool wide, char *elements, float *values, int64_t count)
{
    switch (dtype) {
    case F16: convert_as(writes, F16, 2, wide, elements, values, count); break;
    case BF16: convert_as(writes, BF16, 2, wide, elements, values, count); break;
    case F64: convert_as(writes, F64, 8, wide, elements, values, count); break;
    case I8: convert_as(writes, I8, 1, wide, elements, values, count); break;
    case I16: convert_as(writes, I16, 2, wide, elements, values, count); break;
    case I32: convert_as(writes, I32, 4, wide, elements, values, count); break;
    case I64: convert_as(writes, I64, 8, wide, elements, values, count); break;
    case U8: convert_as(writes, U8, 1, wide, elements, values, count); break;
    case U16: convert_as(writes, U16, 2, wide, elements, values, count); break;
    case U32: convert_as(writes, U32, 4, wide, elements, values, count); break;
    case U64: convert_as(writes, U64, 8, wide, elements, values, count); break;
    default: convert_as(writes, BOOL, 1, wide, elements, values, count);
    }
}

static void convert_in(DType dtype, bool wide, char *elements, float *values, int64_t count)
{
    convert(false, dtype, wide, elements, values, count);
}

static void convert_out(DType dtype, bool wide, char *elements, float *values, int64_t count)
{
    convert(true, dtype, wide, elements, values, count);
}

INLINE void move_each(bool writes, char *strided, int64_t stride, char *dense, int64_t count, int size)
{
    _Pragma("GCC unroll 4") for (int64_t i = 0; i < count; i++)
        memcpy(writes ? strided + i * stride * size : dense + i * size,
               writes ? dense + i * size : strided + i * stride * size, (size_t)size);
}

INLINE void move_unchanged(bool writes, char *strided, int64_t stride, char *dense, int64_t count, int size)
{
    if (stride == 1) {
        memcpy(writes ? strided : dense, writes ? dense : strided, (size_t)(count * size));
        return;
    }
    switch (size) {
    case 1: move_each(writes, strided, stride, dense, count, 1); break;
    case 2: move_each(writes, strided, stride, dense, count, 2); break;
    case 4: move_each(writes, strided, stride, dense, count, 4); break;
    default: move_each(writes, strided, stride, dense, count, 8);
    }
}

static void read_nibbles(const StridedTile *tile, int64_t first, float *values, int64_t count)
{
    const uint8_t *bytes = (const uint8_t *)tile->data;
    int sign = tile->dtype == I4 ? 8 : 0;
    for (int64_t i = 0, at = first; i < count; i++, at += tile->column_stride)
        values[i] = (float)(((bytes[at >> 1] >> 4 * (at & 1) & 0xF) ^ sign) - sign);
}

/* The last element has no neighbour that is safe to read, and the last vector overlaps the one before it. */
INLINE void read_evens(const float *elements, float *values, int64_t count)
{
    for (int64_t i = 0; i < count - 1; i += VEC_LANES) {
        int64_t at = MIN(i, count - 1 - VEC_LANES);
        vec_store(values + at, vec_load_evens(elements + 2 * at));
    }
    values[count - 1] = elements[2 * (count - 1)];
}

/* Moves `count` elements of a row, from the element `first` on. */
INLINE void move_run(bool writes, const StridedTile *tile, int size, int64_t first, float *values,
                     int64_t count)
{
    char *elements = tile->data + first * size;
    int64_t stride = tile->column_stride, width = 1 + tile->wide;
    if (!writes && tile->dtype == F32 && stride == 2 && count > VEC_LANES) {
        read_evens((const void *)elements, values, count);
        return;
    }
    if (tile->wide ? size == 8 : tile->dtype == F32) {
        move_unchanged(writes, elements, stride, (char *)values, count, size);
        return;
    }
    int64_t done = stride == 1 ? count - count % VEC_LANES : 0;
    (writes ? convert_out : convert_in)(tile->dtype, tile->wide, elements, values, done);
    for (; done < count; done += STAGED_ELEMENTS) {
        char staged[(STAGED_ELEMENTS + VEC_LANES) * 8];
        int64_t part = MIN(count - done, STAGED_ELEMENTS), whole = (part + VEC_LANES - 1) & -VEC_LANES;
        if (writes)
            convert_out(tile->dtype, tile->wide, staged, values + done * width, whole);
        else
            memset(staged + part * size, 0, (size_t)VEC_LANES * 8);
        move_unchanged(writes, elements + done * stride * size, stride, staged, part, size);
        if (!writes)
            convert_in(tile->dtype, tile->wide, staged, values + done * width, whole);
    }
}

INLINE void move_square(float *to, int64_t to_stride, const float *from, int64_t from_stride)
{
    Vec square[VEC_LANES];
    UNROLLED
    for (int i = 0; i < VEC_LANES; i++)
        square[i] = vec_load(from + i * from_stride);
    vec_transpose(square);
    UNROLLED
    for (int i = 0; i < VEC_LANES; i++)
        vec_store(to + i * to_stride, square[i]);
}

/* For a transposed tile of f32, which is contiguous from row to row. It goes in squares that are transposed
 * in registers. The last square of each side overlaps the one before. */
INLINE void move_transposed(bool writes, const StridedTile *tile, float *floats, int64_t pitch)
{
    for (int64_t c = 0; c < tile->columns; c += VEC_LANES) {
        int64_t column = c + VEC_LANES <= tile->columns ? c : tile->columns - VEC_LANES;
        for (int64_t r = 0; r < tile->rows; r += VEC_LANES) {
            int64_t row = r + VEC_LANES <= tile->rows ? r : tile->rows - VEC_LANES;
            float *outside = (float *)(void *)tile->data + tile->first + column * tile->column_stride + row;
            float *inside = floats + row * pitch + column;
            if (writes)
                move_square(outside, tile->column_stride, inside, pitch);
            else
                move_square(inside, pitch, outside, tile->column_stride);
        }
    }
}

INLINE void move_tile(bool writes, const StridedTile *tile, float *values, int64_t pitch)
{
    if (tile->dtype == F32 && tile->row_stride == 1 && !tile->segment_length && tile->rows >= VEC_LANES &&
        tile->columns >= VEC_LANES) {
        move_transposed(writes, tile, values, pitch);
        return;
    }
    StridedTile single = *tile; /* a single column is a run along the rows */
    single.column_stride = tile->row_stride;
    tile = tile->columns == 1 && !tile->segment_length ? &single : tile;
    int size = (int)dtype_size(tile->dtype);
    bool is_one_run = !tile->segment_length && pitch == tile->columns &&
                      tile->row_stride == tile->columns * tile->column_stride;
    int64_t rows = is_one_run ? 1 : tile->rows,
            columns = is_one_run ? tile->rows * tile->columns : tile->columns;
    int64_t run = tile->segment_length ? tile->segment_length : columns;
    for (int64_t row = 0; row < rows; row++) {
        int64_t first = tile->first + row * tile->row_stride;
        for (int64_t column = 0; column < columns; column += run, first += tile->segment_stride) {
            float *part = values + (row * pitch + column) * (1 + tile->wide);
            if (!writes && dtype_is_packed(tile->dtype))
                read_nibbles(tile, first, part, run);
            else
                move_run(writes, tile, size, first, part, run);
        }
    }
}

static void read_tile(const StridedTile *tile, float *values, int64_t pitch)
{
    move_tile(false, tile, values, pitch);
}

static void write_tile(const StridedTile *tile, float *values, int64_t pitch)
{
    move_tile(true, tile, values, pitch);
}

const TileCopies ISA_NAME(tile_copies) = {read_tile, write_tile};
