/* Loading and storing register tiles, for the microkernels. */
#ifndef DIMC_RUNTIME_CPU_CONTRACT_REGISTER_TILE_H
#define DIMC_RUNTIME_CPU_CONTRACT_REGISTER_TILE_H

#include "runtime/cpu/contract/strips.h"
#include "runtime/cpu/machine/vector.h"

enum {
    PANEL_VECTORS = VEC_REGISTERS / 8,
    PANEL = PANEL_VECTORS * VEC_LANES,
    HAS_FREE_MASKS = VEC_LANES == 16, /* a part of a vector is loaded and stored as fast as a whole one */
    ROW_VECTORS = 8,                  /* a single row spans several panels, to keep as many sums in flight */
};

typedef Vec Sums[DEPTHWISE_ROWS][ROW_VECTORS];

INLINE int lanes_in(int64_t remaining)
{
    return (int)MIN(remaining, VEC_LANES);
}

INLINE Vec load_some(const float *from, int count)
{
    return count == VEC_LANES ? vec_load(from) : vec_load_part(from, count);
}

INLINE Vec load_unaligned(const char *from, int64_t stride, int count)
{
    Vec v = {0};
    if (stride == 1 && count == VEC_LANES) {
        memcpy(&v, from, sizeof v);
        return v;
    }
#if defined(X86)
    if (stride == 1)
        return vec_load_part((const void *)from, count);
#endif
    UNROLLED
    for (int64_t i = 0; i < VEC_LANES; i++) {
        float lane = 0;
        if (i < count)
            memcpy(&lane, from + i * stride * 4, sizeof lane);
        v[i] = lane;
    }
    return v;
}

INLINE Vec load_channels(const float *source, const float *padding, int64_t first, int64_t stride, int count)
{
    if (stride == 1 || source == padding)
        return load_some(source + first, count);
    return load_unaligned((const char *)(source + first * stride), stride, count);
}

INLINE Vec zeros_at(const Strips *strips, int64_t at)
{
    return strips->zeros ? vec_load(strips->zeros + at) : vec_splat(strips->zero);
}

/* Asks for a cache line, which need not lie inside the operand. */
INLINE void prefetch(const float *base, int64_t offset)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    __builtin_prefetch((const void *)((uintptr_t)base + (uintptr_t)offset * sizeof(float)));
}

/* The same for the second-level cache. */
INLINE void prefetch_for_later(const float *base, int64_t offset)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    __builtin_prefetch((const void *)((uintptr_t)base + (uintptr_t)offset * sizeof(float)), 0, 2);
}

/* Finishes and stores one vector of sums, of which only the first `count` lanes are results. */
static __attribute__((unused)) void store_edge(const Destination *destination, bool is_max, Vec sum,
                                               int64_t at, int64_t column, int count)
{
    if (destination->accumulate) {
        Vec earlier = load_some(destination->result + at, count);
        sum = is_max ? vec_max(sum, earlier) : sum + earlier;
    }
    if (destination->bias)
        sum += load_some(destination->bias + column, count);
    if (destination->addend)
        sum += load_some(destination->addend + at, count);
    if (destination->clamp)
        sum = vec_at_most(vec_at_least(sum, vec_splat(destination->low)), vec_splat(destination->high));
    if (count == VEC_LANES)
        vec_store(destination->result + at, sum);
    else
        vec_store_part(destination->result + at, sum, count);
}

/* The same for one sum of products. With masked vectors in its place, a conv of few filters takes up to a
 * quarter longer. */
INLINE void store_number(const Destination *destination, float sum, int64_t at, int64_t column)
{
    if (destination->accumulate)
        sum += destination->result[at];
    if (destination->bias)
        sum += destination->bias[column];
    if (destination->addend)
        sum += destination->addend[at];
    if (destination->clamp) {
        sum = destination->low > sum ? destination->low : sum;
        sum = destination->high < sum ? destination->high : sum;
    }
    destination->result[at] = sum;
}

#define FOR_EACH_SUM(rows, vectors)                                                                          \
    UNROLLED for (int64_t i = 0; i < (rows); i++) UNROLLED for (int64_t v = 0; v < (vectors); v++)

/* All but `last_lanes` are constants. If it is masked, only so many lanes of a row's last vector count. */
typedef struct TileShape {
    int rows, vectors;
    bool is_masked;
    int last_lanes;
} TileShape;

INLINE Vec load_of_row(const float *row, TileShape shape, int64_t vector)
{
    const float *from = row + vector * VEC_LANES;
    return shape.is_masked && vector == shape.vectors - 1 ? vec_load_part(from, shape.last_lanes)
                                                          : vec_load(from);
}

/* As `store_edge` for a whole tile, with each choice made once. */
INLINE void store_masked_tile(const Destination *destination, bool is_max, Sums sums, TileShape shape,
                              int64_t offset, int64_t stride, int64_t column)
{
    const int rows = shape.rows, vectors = shape.vectors;
    float *result = destination->result + offset + column;
    if (destination->accumulate) {
        FOR_EACH_SUM (rows, vectors) {
            Vec earlier = load_of_row(result + i * stride, shape, v);
            sums[i][v] = is_max ? vec_max(sums[i][v], earlier) : sums[i][v] + earlier;
        }
    }
    if (destination->bias) {
        FOR_EACH_SUM (rows, vectors)
            sums[i][v] += load_of_row(destination->bias + column, shape, v);
    }
    if (destination->addend) {
        FOR_EACH_SUM (rows, vectors)
            sums[i][v] += load_of_row(destination->addend + offset + column + i * stride, shape, v);
    }
    if (destination->clamp) {
        Vec low = vec_splat(destination->low), high = vec_splat(destination->high);
        FOR_EACH_SUM (rows, vectors)
            sums[i][v] = vec_at_most(vec_at_least(sums[i][v], low), high);
    }
    FOR_EACH_SUM (rows, vectors) {
        if (shape.is_masked && v == vectors - 1)
            vec_store_part(result + i * stride + v * VEC_LANES, sums[i][v], shape.last_lanes);
        else
            vec_store(result + i * stride + v * VEC_LANES, sums[i][v]);
    }
}

INLINE void store_tile(const Destination *destination, bool is_max, Sums sums, int rows, int vectors,
                       int64_t offset, int64_t stride, int64_t column)
{
    store_masked_tile(destination, is_max, sums, (TileShape){rows, .vectors = vectors}, offset, stride,
                      column);
}

#endif
