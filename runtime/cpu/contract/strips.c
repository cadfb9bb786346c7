#include "runtime/cpu/contract/strips.h"

#include "runtime/cpu/contract/strips_simd.h"

#include <string.h>

static float table_at(const LevelTable *table, int64_t block, int64_t column, float otherwise)
{
    if (!table->data)
        return otherwise;
    int64_t at = block * table->block_stride + column * table->column_stride;
    Scalar number = scalar_load(table->dtype, table->data, at);
    return dtype_is_float(table->dtype) ? (float)number.f : (float)scalar_cast(number, table->dtype, F64).f;
}

/* What packing adds to a level, and so to its zero. */
static int shift_of(DType dtype)
{
    return dtype == U8 ? -128 : dtype == I4 ? 8 : 0;
}

/* The stored bits of one level. */
INLINE uint32_t level_at(DType dtype, const void *data, int64_t at)
{
    const uint8_t *bytes = data;
    uint16_t half;
    switch (dtype) {
    case I8: return bytes[at];
    case U8: return bytes[at] ^ 0x80U;
    case I4: return (bytes[at >> 1] >> 4 * (at & 1) & 0xF) ^ 8;
    case U4: return bytes[at >> 1] >> 4 * (at & 1) & 0xF;
    default: memcpy(&half, bytes + 2 * at, sizeof half); return half;
    }
}

/* Puts one term of `count` columns into their vector of words. */
INLINE void pack_term(DType dtype, const void *data, int64_t at, int64_t stride, int count, int64_t term,
                      const Strips *strips, uint32_t *strip)
{
    int each = 32 / (dtype == F16 ? 16 : dtype_is_packed(dtype) ? 4 : 8);
    uint32_t *words = strip + term / each * strips->lanes;
    for (int lane = 0; lane < count; lane++) {
        uint32_t level = level_at(dtype, data, at + lane * stride);
        if (dtype == F16)
            memcpy((char *)words + (term % 2 * strips->lanes + lane) * 2, &(uint16_t){(uint16_t)level}, 2);
        else
            words[lane] |= level << bit_of_term(dtype_is_packed(dtype), term);
    }
}

INLINE void pack_terms(DType dtype, const Levels *levels, int64_t column, int count, const Strips *strips,
                       uint32_t *strip)
{
    const Filter *filter = levels->filter;
    for (int64_t tap = 0, term = 0; tap < filter->taps; tap++) {
        int64_t at = column * filter->column_stride + tap_offset(filter, tap);
        for (int64_t channel = 0; channel < filter->channels; channel++, at += filter->channel_stride)
            pack_term(dtype, levels->data, at, filter->column_stride, count, term++, strips, strip);
    }
}

/* Where a column's 4-bit levels lie in a row, a word only has to change the order of its halves of bytes. */
static void pack_rows_of_nibbles(const Levels *levels, int64_t column, int count, const Strips *strips,
                                 uint32_t *strip)
{
    for (int lane = 0; lane < count; lane++) {
        const char *row = (const char *)levels->data + (column + lane) * levels->filter->column_stride / 2;
        for (int64_t i = 0; i < strips->words; i++) {
            uint32_t word;
            memcpy(&word, row + 4 * i, sizeof word);
            uint32_t moved = (word ^ word >> 8) & 0x0000FF00;
            word ^= moved ^ moved << 8;
            moved = (word ^ word >> 4) & 0x00F000F0;
            word ^= moved ^ moved << 4;
            strip[i * strips->lanes + lane] = levels->format.dtype == I4 ? word ^ 0x88888888 : word;
        }
    }
}

static void pack_levels(const Levels *levels, int64_t column, int count, const Strips *strips,
                        uint32_t *strip)
{
    const Filter *filter = levels->filter;
    DType dtype = levels->format.dtype;
    memset(strip, 0, (size_t)(strips->words * strips->lanes) * sizeof *strip);
    if (dtype_is_packed(dtype) && filter->taps == 1 && filter->channel_stride == 1 &&
        filter->channels % 8 == 0 && filter->column_stride % 2 == 0) {
        pack_rows_of_nibbles(levels, column, count, strips, strip);
        return;
    }
    switch (dtype) {
    case I8: pack_terms(I8, levels, column, count, strips, strip); break;
    case U8: pack_terms(U8, levels, column, count, strips, strip); break;
    case I4: pack_terms(I4, levels, column, count, strips, strip); break;
    case U4: pack_terms(U4, levels, column, count, strips, strip); break;
    default: pack_terms(F16, levels, column, count, strips, strip);
    }
}

static float zero_at(const Levels *levels, int64_t block, int64_t column)
{
    return table_at(&levels->format.zeros, block, column, 0) + (float)shift_of(levels->format.dtype);
}

static float scale_at(const Levels *levels, int64_t block, int64_t column)
{
    return table_at(&levels->format.scales, block, column, 1) *
           (levels->column_scale ? levels->column_scale[column] : 1);
}

static void pack_depthwise(const Levels *levels, int64_t column, int count, const Strips *strips,
                           uint32_t *strip)
{
    const Filter *filter = levels->filter;
    memset(strip, 0, (size_t)(strips->words * strips->lanes) * sizeof *strip);
    for (int lane = 0; lane < count; lane++) {
        int zero = (int)zero_at(levels, 0, column + lane);
        for (int64_t tap = 0; tap < filter->taps; tap++) {
            int64_t at = (column + lane) * filter->column_stride + tap_offset(filter, tap);
            int level = (int)(level_at(levels->format.dtype, levels->data, at) ^ 0x80) - 0x80;
            strip[tap * strips->lanes + lane] = (uint32_t)(level - zero);
        }
    }
}

static void sum_levels(Strips *strips, const Levels *levels, int64_t column, int count, int64_t strip)
{
    const uint32_t *words = strips->levels + strip * strips->words * strips->lanes;
    uint32_t *sums = memset(strips->sums + strip * strips->lanes, 0, (size_t)strips->lanes * sizeof *sums);
    bool is_small = true;
    for (int64_t i = 0; i < strips->words; i++, words += strips->lanes) {
        for (int lane = 0; lane < count; lane++) {
            for (int byte = 0; strips->dtype == I8 && byte < 4; byte++) {
                uint32_t level = ((words[lane] >> 8 * byte & 0xFF) ^ 0x80) - 0x80;
                sums[lane] += level;
                is_small &= level + 64 <= 128;
            }
            sums[lane] += strips->dtype == I32 ? words[lane] : 0;
        }
    }
    strips->is_small &= is_small;
    for (int lane = 0; strips->dtype == I8 && lane < count; lane++)
        sums[lane] -= (uint32_t)strips->terms * (uint32_t)(int)zero_at(levels, 0, column + lane);
}

static void pack_tables(const Strips *strips, const Levels *levels, int64_t column, int count, int64_t strip)
{
    for (int64_t block = 0; block < strips->blocks; block++) {
        int64_t at = (strip * strips->blocks + block) * strips->lanes;
        for (int lane = 0; lane < strips->lanes; lane++) {
            strips->scales[at + lane] = lane < count ? scale_at(levels, block, column + lane) : 0;
            if (strips->zeros)
                strips->zeros[at + lane] = lane < count ? zero_at(levels, block, column + lane) : 0;
        }
    }
}

void fill_strips(Strips *strips, const Levels *levels, int64_t first, int64_t count, int64_t strip)
{
    for (int64_t column = first; column < first + count; column += strips->lanes, strip++) {
        int lanes = (int)MIN(first + count - column, strips->lanes);
        uint32_t *words = strips->levels + strip * strips->words * strips->lanes;
        (strips->dtype == I32 ? pack_depthwise : pack_levels)(levels, column, lanes, strips, words);
        pack_tables(strips, levels, column, lanes, strip);
        if (strips->sums)
            sum_levels(strips, levels, column, lanes, strip);
    }
}

/* Those of a run are not known yet when its memory is measured. */
static bool has_one_zero(const PackedContraction *packed, const Levels *levels, int64_t blocks)
{
    const Filter *filter = levels->filter;
    if (!packed->spec.weights)
        return false;
    float first = zero_at(levels, 0, 0);
    for (int64_t column = 0; levels->format.zeros.data && column < filter->groups * filter->columns; column++)
        for (int64_t block = 0; block < blocks; block++)
            if (zero_at(levels, block, column) != first)
                return false;
    return true;
}

Strips carve_strips(const PackedContraction *packed, const Levels *levels, int64_t groups, int64_t columns,
                    Carver *carver)
{
    const Filter *filter = levels->filter;
    DType given = levels->format.dtype;
    Strips strips = {
        .lanes = packed->gemm->lanes, .terms = filter->taps * filter->channels, .is_small = true};
    strips.dtype = filter->method == METHOD_CHANNELWISE ? I32 : given == U8 ? I8 : given == I4 ? U4 : given;
    strips.count = groups * divide_up(columns, strips.lanes);
    strips.words = divide_up(strips.terms, 32 / dtype_bits(strips.dtype));
    strips.block = levels->format.block ? levels->format.block : MAX(strips.terms, 1);
    strips.blocks = MAX(strips.terms / strips.block, 1);
    int64_t all_lanes = strips.count * strips.lanes;
    size_t start = carver->used;
    strips.levels = carve(carver, all_lanes * strips.words, sizeof(uint32_t));
    strips.scales = carve(carver, all_lanes * strips.blocks, sizeof(float));
    if (has_one_zero(packed, levels, strips.blocks))
        strips.zero = zero_at(levels, 0, 0);
    else
        strips.zeros = carve(carver, all_lanes * strips.blocks, sizeof(float));
    if (packed->spec.x_dtype != F32 && strips.dtype != U4)
        strips.sums = carve(carver, all_lanes, sizeof(int32_t));
    strips.bytes = carver->used - start;
    return strips;
}

static Levels constant_levels(const PackedContraction *packed)
{
    return (Levels){packed->spec.weights, packed->spec.weight_format, &packed->filter,
                    packed->spec.column_scale};
}

const Strips *pack_strips(Arena *arena, const PackedContraction *packed)
{
    const Filter *filter = &packed->filter;
    Levels levels = constant_levels(packed);
    size_t bytes = carve_strips(packed, &levels, filter->groups, filter->columns, &(Carver){0}).bytes;
    Strips *strips = NEW(arena, Strips);
    *strips = carve_strips(packed, &levels, filter->groups, filter->columns,
                           &(Carver){.base = arena_alloc_buffer(arena, bytes)});
    for (int64_t group = 0; group < filter->groups; group++)
        fill_strips(strips, &levels, group * filter->columns, filter->columns,
                    group * strips->count / filter->groups);
    return strips;
}

void widen_weights(Arena *arena, const PackedContraction *packed, ContractSpec *widened)
{
    const Filter *filter = &packed->filter;
    Levels levels = constant_levels(packed);
    DType dtype = levels.format.dtype;
    int64_t columns = filter->groups * filter->columns;
    float *weights = NEW_ARRAY(arena, float, columns * filter->channels * filter->taps), *next = weights;
    for (int64_t column = 0; column < columns; column++) {
        float zero = table_at(&levels.format.zeros, 0, column, 0),
              scale = table_at(&levels.format.scales, 0, column, 1);
        for (int64_t tap = 0; tap < filter->taps; tap++) {
            LevelTable channels = {levels.data, dtype, filter->channel_stride, 1};
            int64_t first = column * filter->column_stride + tap_offset(filter, tap);
            for (int64_t channel = 0; channel < filter->channels; channel++)
                next[channel * filter->taps + tap] = (table_at(&channels, channel, first, 0) - zero) * scale;
        }
        next += filter->channels * filter->taps;
    }
    *widened = packed->spec;
    widened->weights = weights;
    widened->weight_blob = NULL;
    widened->weight_format = (WeightFormat){.dtype = F32};
    ContractLayout *layout = &widened->weight_layout;
    for (int64_t axis = layout->rank - 1, stride = 1; axis >= 0; stride *= layout->shape[axis--])
        layout->strides[axis] = stride;
}
