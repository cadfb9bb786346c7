/* The kernels of depthwise convs and windows. */
#include "runtime/contract/tile.h"

INLINE Vec combine(ContractKind kind, Vec sum, Vec x, const float *w)
{
    if (kind == CONTRACT_CONV)
        return vec_fma(x, vec_load(w), sum);
    return kind == CONTRACT_WINDOW_MAX ? vec_max(sum, x) : sum + x;
}

INLINE void combine_panel(const ChannelBlock *block, ContractKind kind, int64_t column)
{
    const int rows = TILE_ROWS, vectors = PANEL_VECTORS;
    Sums sums;
    FOR_EACH_SUM (rows, vectors)
        sums[i][v] = vec_splat(kind == CONTRACT_WINDOW_MAX ? -INFINITY : 0);
    for (int64_t tap = 0; tap < block->taps; tap++) {
        const float *const *sources = block->sources[tap];
        const float *w =
            kind == CONTRACT_CONV ? block->w + column * block->taps + tap * PANEL : block->padding;
        if (sources[0]) {
            FOR_EACH_SUM (rows, vectors)
                sums[i][v] = combine(kind, sums[i][v], vec_load(sources[i] + column + v * VEC_LANES),
                                     w + v * VEC_LANES);
        }
    }
    store_tile(&block->target, kind == CONTRACT_WINDOW_MAX, sums, rows, vectors, 0, block->result_stride,
               column);
}

/* One vector of channels, for any step and any number of rows and lanes. */
INLINE void combine_vector(const ChannelBlock *block, ContractKind kind, int64_t column)
{
    int count = lanes_in(block->channels - column);
    int64_t panel = column / PANEL * PANEL;
    int64_t width = MIN(round_up(block->channels - panel, VEC_LANES), PANEL);
    for (int64_t i = 0; i < block->count; i++) {
        Vec sum = vec_splat(kind == CONTRACT_WINDOW_MAX ? -INFINITY : 0);
        for (int64_t tap = 0; tap < block->taps; tap++)
            if (block->sources[tap][0])
                sum = combine(
                    kind, sum,
                    load_channels(block->sources[tap][i], block->padding, column, block->step, count),
                    kind == CONTRACT_CONV ? block->w + panel * block->taps + tap * width + (column - panel)
                                          : NULL);
        store_edge(&block->target, kind == CONTRACT_WINDOW_MAX, sum, i * block->result_stride + column,
                   column, count);
    }
}

INLINE void combine_kind(const ChannelBlock *block, ContractKind kind)
{
    int64_t column = 0;
    for (; block->step == 1 && block->count == TILE_ROWS && column + PANEL <= block->channels;
         column += PANEL)
        combine_panel(block, kind, column);
    for (; column < block->channels; column += VEC_LANES)
        combine_vector(block, kind, column);
}

static void combine_tile(const ChannelBlock *block)
{
    if (block->kind == CONTRACT_CONV)
        combine_kind(block, CONTRACT_CONV);
    else if (block->kind == CONTRACT_WINDOW_MAX)
        combine_kind(block, CONTRACT_WINDOW_MAX);
    else
        combine_kind(block, CONTRACT_WINDOW_SUM);
}

INLINE void add_strip_line(Sums sums, const float *const *sources, int64_t column, const float *w,
                           int64_t w_step, int width, int stride)
{
    Vec weights[WIDEST_STRIP_WINDOW];
    UNROLLED
    for (int k = 0; k < width; k++)
        weights[k] = vec_load(w + k * w_step);
    UNROLLED
    for (int j = 0; j < (STRIP - 1) * stride + width; j++) {
        Vec x = vec_load(sources[j] + column);
        UNROLLED
        for (int i = 0; i < STRIP; i++)
            if (j >= i * stride && j < i * stride + width)
                sums[i][0] = vec_fma(x, weights[j - i * stride], sums[i][0]);
    }
}

/* The last lines of the window, as many as its stride, have not been read before. */
INLINE void fetch_next_strip(const StripBlock *block, int64_t column, int width, int stride)
{
    for (int line = MAX(block->lines - stride, 0); line < block->lines; line++) {
        UNROLLED
        for (int j = width - stride; j < (STRIP - 1) * stride + width; j++)
            fetch(block->sources[line][j], block->ahead + column);
    }
}

INLINE void convolve_strip_by(const StripBlock *block, int width, int stride)
{
    for (int64_t column = 0; column < block->channels; column += VEC_LANES) {
        int64_t panel = column & -PANEL, w_step = MIN(block->channels - panel, PANEL);
        const float *w = block->w + panel * block->taps + (column - panel);
        if (column % LINE_FLOATS == 0)
            fetch_next_strip(block, column, width, stride);
        Sums sums;
        FOR_EACH_SUM (STRIP, 1)
            sums[i][v] = (Vec){0};
        for (int line = 0; line < block->lines; line++)
            add_strip_line(sums, block->sources[line], column, w + block->first_taps[line] * w_step, w_step,
                           width, stride);
        if (block->count == STRIP) {
            store_tile(&block->target, false, sums, STRIP, 1, 0, block->result_stride, column);
            continue;
        }
        FOR_EACH_SUM (STRIP, 1)
            if (i < block->count)
                store_edge(&block->target, false, sums[i][v], i * block->result_stride + column, column,
                           VEC_LANES);
    }
}

INLINE void convolve_strip_of(const StripBlock *block, int width)
{
    if (block->stride == 1)
        convolve_strip_by(block, width, 1);
    else
        convolve_strip_by(block, width, 2);
}

static void convolve_strip(const StripBlock *block)
{
    if (block->width == 3)
        convolve_strip_of(block, 3);
    else if (block->width == 5)
        convolve_strip_of(block, 5);
    else
        convolve_strip_of(block, 7);
}

const ChannelKernels ISA_NAME(channel_kernels) = {combine_tile, convolve_strip};
