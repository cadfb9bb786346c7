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

/* The stored bits of one integer level. */
INLINE uint32_t level_at(DType dtype, const void *data, int64_t at)
{
    const uint8_t *bytes = data;
    switch (dtype) {
    case I8: return bytes[at];
    case U8: return bytes[at] ^ 0x80U;
    case I4: return (bytes[at >> 1] >> 4 * (at & 1) & 0xF) ^ 8;
    default: return bytes[at >> 1] >> 4 * (at & 1) & 0xF;
    }
}

/* One vector of words, from the terms whose first column lies at those offsets. */
INLINE void pack_word(DType dtype, const void *data, const int64_t *offsets, int terms, int64_t stride,
                      int count, int lanes, uint32_t *words)
{
    for (int lane = 0; dtype != F16 && lane < count; lane++) {
        uint32_t word = 0;
        _Pragma("GCC unroll 8") for (int term = 0; term < terms; term++) word |=
            level_at(dtype, data, offsets[term] + lane * stride) << bit_of_term(dtype_is_packed(dtype), term);
        words[lane] = word;
    }
    for (int term = 0; dtype == F16 && term < terms; term++)
        for (int lane = 0; lane < count; lane++)
            memcpy((char *)words + (ptrdiff_t)(term * lanes + lane) * 2,
                   (const char *)data + (offsets[term] + lane * stride) * 2, 2);
}

INLINE void pack_terms(DType dtype, const Levels *levels, int64_t column, int count, const Strips *strips,
                       uint32_t *words)
{
    enum { AHEAD = 16 }; /* terms; their lines are asked for early, since they may each lie in another page */
    const Filter *filter = levels->filter;
    const int each = dtype == F16 ? 2 : dtype_is_packed(dtype) ? 8 : 4;
    int64_t offsets[8], stride = filter->column_stride;
    int terms = 0;
    for (int64_t tap = 0; tap < filter->taps; tap++) {
        int64_t at = column * stride + tap_offset(filter, tap);
        for (int64_t channel = 0; channel < filter->channels; channel++, at += filter->channel_stride) {
            if (channel + AHEAD < filter->channels)
                __builtin_prefetch((const char *)levels->data +
                                   (at + AHEAD * filter->channel_stride) * 4 / each);
            offsets[terms++] = at;
            if (terms < each)
                continue;
            pack_word(dtype, levels->data, offsets, each, stride, count, strips->lanes, words);
            words += strips->lanes;
            terms = 0;
        }
    }
    if (terms)
        pack_word(dtype, levels->data, offsets, terms, stride, count, strips->lanes, words);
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

/* Of four signed bytes: they are added as unsigned ones, two at a time. */
static inline uint32_t sum_of_bytes(uint32_t word)
{
    uint32_t raised = word ^ 0x80808080, pairs = (raised & 0x00FF00FF) + (raised >> 8 & 0x00FF00FF);
    return (pairs & 0xFFFF) + (pairs >> 16) - 4 * 0x80;
}

static void sum_levels(Strips *strips, const Levels *levels, int64_t column, int count, int64_t strip)
{
    const uint32_t *words = strips->levels + strip * strips->words * strips->lanes;
    uint32_t *sums = memset(strips->sums + strip * strips->lanes, 0, (size_t)strips->lanes * sizeof *sums);
    for (int64_t i = 0; i < strips->words; i++, words += strips->lanes)
        for (int lane = 0; lane < count; lane++)
            sums[lane] += strips->dtype == I8 ? sum_of_bytes(words[lane]) : words[lane];
    const int8_t *bytes = (const int8_t *)words;
    for (int64_t i = 1; strips->is_small && i <= strips->words * strips->lanes * 4; i++)
        strips->is_small = bytes[-i] >= -64 && bytes[-i] <= 64;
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

/* Where each column lies in one piece, the file's pages are given back slab by slab. So a table that is most
 * of its file is never held twice. */
static void pack_group(const PackedContraction *packed, Strips *strips, int64_t group)
{
    enum { SLAB_LEVELS = 1 << 20 };
    const Filter *filter = &packed->filter;
    Levels levels = constant_levels(packed);
    int64_t slab = round_up(divide_up(SLAB_LEVELS, MAX(strips->terms, 1)), strips->lanes);
    for (int64_t column = 0; column < filter->columns; column += slab) {
        int64_t first = group * filter->columns + column, count = MIN(slab, filter->columns - column);
        fill_strips(strips, &levels, first, count,
                    group * strips->count / filter->groups + column / strips->lanes);
        if (filter->groups == 1 && filter->column_stride >= strips->terms)
            release_weights(&packed->spec, first, count, filter->column_stride);
    }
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
        pack_group(packed, strips, group);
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
            LevelTable channels = {levels.data, dtype, filter->channel_stride, .column_stride = 1};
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
