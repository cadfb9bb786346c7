/* Copies a strided tile to and from dense rows of f32, and converts as `cast` does.
 * Each function here moves both ways: `writes` is a constant, so each is built twice. */
#include "runtime/cpu/loop/conversions.h"
#include "runtime/cpu/loop/tile_copy.h"

INLINE void move_element(bool writes, DType dtype, char *data, int64_t index, float *element)
{
    if (dtype == F32)
        memcpy(writes ? (void *)(data + index * 4) : element, writes ? (void *)element : data + index * 4, 4);
    else if (dtype == BOOL && writes)
        data[index] = (char)(*element != 0);
    else if (dtype == BOOL)
        *element = data[index] ? 1 : 0;
    else if (writes)
        scalar_store(dtype, data, index, scalar_cast((Scalar){.f = *element}, F32, dtype));
    else
        *element = (float)scalar_cast(scalar_load(dtype, data, index), dtype, F32).f;
}

INLINE void move_line(bool writes, DType dtype, char *data, int64_t stride, float *floats, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        move_element(writes, dtype, data, i * stride, floats + i);
}

INLINE void move_halves(bool writes, bool brain, char *data, float *floats)
{
    VecHalf halves;
    if (writes) {
        halves = brain ? vec_to_bf16(vec_load(floats)) : vec_to_f16(vec_load(floats));
        memcpy(data, &halves, sizeof halves);
    } else {
        memcpy(&halves, data, sizeof halves);
        vec_store(floats, brain ? vec_from_bf16(halves) : vec_from_f16(halves));
    }
}

INLINE void move_integers(bool writes, DType dtype, char *data, float *floats)
{
    VecInt words;
    if (writes && dtype == I32) {
        words = vec_to_i32(vec_load(floats));
        memcpy(data, &words, sizeof words);
    } else if (writes) {
        Vec low = vec_splat(dtype == I8 ? INT8_MIN : 0), high = vec_splat(dtype == I8 ? INT8_MAX : UINT8_MAX);
        store_low_bytes(data, vec_to_i32(vec_at_most(vec_at_least(vec_load(floats), low), high)));
    } else {
        if (dtype == I32)
            memcpy(&words, data, sizeof words);
        else
            words = load_bytes(data, dtype == I8);
        vec_store(floats, __builtin_convertvector(words, Vec));
    }
}

/* Moves the whole vectors of a dense run, and returns how many elements those are. */
INLINE int64_t move_vectors(bool writes, DType dtype, char *data, float *floats, int64_t count)
{
    int64_t done = 0;
    for (; done + VEC_LANES <= count; done += VEC_LANES) {
        if (dtype == F16 || dtype == BF16)
            move_halves(writes, dtype == BF16, data + 2 * done, floats + done);
        else
            move_integers(writes, dtype, data + (dtype == I32 ? 4 : 1) * done, floats + done);
    }
    return done;
}

INLINE int64_t move_dense(bool writes, DType dtype, char *data, float *floats, int64_t count)
{
    switch (dtype) {
    case F16: return move_vectors(writes, F16, data, floats, count);
    case BF16: return move_vectors(writes, BF16, data, floats, count);
    case I8: return move_vectors(writes, I8, data, floats, count);
    case U8: return move_vectors(writes, U8, data, floats, count);
    case I32: return move_vectors(writes, I32, data, floats, count);
    default: return 0;
    }
}

INLINE void move_run(bool writes, DType dtype, char *data, int64_t stride, float *floats, int64_t count)
{
    if (dtype == F32) {
        move_line(writes, F32, data, stride, floats, count);
    } else if (dtype == BOOL) {
        move_line(writes, BOOL, data, stride, floats, count);
    } else {
        for (int64_t i = stride == 1 ? move_dense(writes, dtype, data, floats, count) : 0; i < count; i++)
            move_element(writes, dtype, data, i * stride, floats + i);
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
INLINE void move_transposed(bool writes, const StridedTile *tile, float *floats)
{
    for (int64_t c = 0; c < tile->columns; c += VEC_LANES) {
        int64_t column = c + VEC_LANES <= tile->columns ? c : tile->columns - VEC_LANES;
        for (int64_t r = 0; r < tile->rows; r += VEC_LANES) {
            int64_t row = r + VEC_LANES <= tile->rows ? r : tile->rows - VEC_LANES;
            float *outside = (float *)(void *)tile->data + column * tile->column_stride + row;
            float *inside = floats + row * tile->columns + column;
            if (writes)
                move_square(outside, tile->column_stride, inside, tile->columns);
            else
                move_square(inside, tile->columns, outside, tile->column_stride);
        }
    }
}

INLINE void move_tile(bool writes, const StridedTile *tile, float *floats)
{
    if (tile->dtype == F32 && tile->row_stride == 1 && !tile->segment_length && tile->rows >= VEC_LANES &&
        tile->columns >= VEC_LANES) {
        move_transposed(writes, tile, floats);
        return;
    }
    int64_t size = (int64_t)dtype_size(tile->dtype),
            run = tile->segment_length ? tile->segment_length : tile->columns;
    for (int64_t row = 0; row < tile->rows; row++) {
        int64_t offset = row * tile->row_stride;
        for (int64_t column = 0; column < tile->columns; column += run, offset += tile->segment_stride)
            move_run(writes, tile->dtype, tile->data + offset * size, tile->column_stride,
                     floats + row * tile->columns + column, run);
    }
}

static void read_tile(const StridedTile *tile, float *floats)
{
    move_tile(false, tile, floats);
}

static void write_tile(const StridedTile *tile, float *floats)
{
    move_tile(true, tile, floats);
}

const TileCopies ISA_NAME(tile_copies) = {read_tile, write_tile};
