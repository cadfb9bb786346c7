/* The kernels of depthwise convs and windows. */
#include "runtime/cpu/contract/register_tile.h"

INLINE float neutral(ContractKind kind)
{
    return kind == CONTRACT_WINDOW_MAX ? -INFINITY : 0;
}

/* `w` is read only for a conv. */
INLINE Vec combine(ContractKind kind, Vec sum, Vec x, const float *w)
{
    if (kind == CONTRACT_CONV)
        return vec_fma(x, vec_load(w), sum);
    return kind == CONTRACT_WINDOW_MAX ? vec_max(sum, x) : sum + x;
}

/* What each lane reads at depth k: its own channel, or channel k of its quad. */
INLINE Vec channel_at(Vec x, int depth, int k)
{
    return depth == 1 ? x : vec_spread_in_quads(x, k);
}

INLINE void combine_panel(const ChannelBlock *block, ContractKind kind, int depth, int64_t column)
{
    const int rows = TILE_ROWS, vectors = PANEL_VECTORS;
    Sums sums;
    FOR_EACH_SUM (rows, vectors)
        sums[i][v] = vec_splat(neutral(kind));
    for (int64_t tap = 0; tap < block->taps; tap++) {
        const float *const *sources = block->sources[tap];
        const float *w =
            kind == CONTRACT_CONV ? block->w + (column * block->taps + tap * PANEL) * depth : block->padding;
        if (!sources[0])
            continue;
        FOR_EACH_SUM (rows, vectors) {
            Vec x = vec_load(sources[i] + column + v * VEC_LANES);
            UNROLLED
            for (int k = 0; k < depth; k++)
                sums[i][v] = combine(kind, sums[i][v], channel_at(x, depth, k),
                                     w + (ptrdiff_t)k * PANEL + v * VEC_LANES);
        }
    }
    store_tile(&block->destination, kind == CONTRACT_WINDOW_MAX, sums, rows, vectors, 0, block->result_stride,
               column);
}

/* One vector of channels, for any step and any number of rows and lanes. */
INLINE void combine_vector(const ChannelBlock *block, ContractKind kind, int depth, int64_t column)
{
    int count = lanes_in(block->channels - column);
    int64_t panel = column / PANEL * PANEL;
    int64_t width = MIN(round_up(block->channels - panel, VEC_LANES), PANEL);
    int64_t first = panel * block->taps * depth + (column - panel);
    for (int64_t i = 0; i < block->count; i++) {
        Vec sum = vec_splat(neutral(kind));
        for (int64_t tap = 0; tap < block->taps; tap++) {
            if (!block->sources[tap][0])
                continue;
            Vec x = load_channels(block->sources[tap][i], block->padding, column, block->step, count);
            UNROLLED
            for (int k = 0; k < depth; k++)
                sum = combine(kind, sum, channel_at(x, depth, k),
                              kind == CONTRACT_CONV ? block->w + first + (tap * depth + k) * width : NULL);
        }
        store_edge(&block->destination, kind == CONTRACT_WINDOW_MAX, sum, i * block->result_stride + column,
                   column, count);
    }
}

INLINE void combine_kind(const ChannelBlock *block, ContractKind kind, int depth)
{
    int64_t column = 0;
    for (; block->step == 1 && block->count == TILE_ROWS && column + PANEL <= block->channels;
         column += PANEL)
        combine_panel(block, kind, depth, column);
    for (; column < block->channels; column += VEC_LANES)
        combine_vector(block, kind, depth, column);
}

static void combine_tile(const ChannelBlock *block)
{
    if (block->depth == QUAD)
        combine_kind(block, CONTRACT_CONV, QUAD);
    else if (block->kind == CONTRACT_CONV)
        combine_kind(block, CONTRACT_CONV, 1);
    else if (block->kind == CONTRACT_WINDOW_MAX)
        combine_kind(block, CONTRACT_WINDOW_MAX, 1);
    else
        combine_kind(block, CONTRACT_WINDOW_SUM, 1);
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
            store_tile(&block->destination, false, sums, STRIP, 1, 0, block->result_stride, column);
            continue;
        }
        FOR_EACH_SUM (STRIP, 1)
            if (i < block->count)
                store_edge(&block->destination, false, sums[i][v], i * block->result_stride + column, column,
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

/* A vector of positions at the edge of a line, or with any stride. */
INLINE Vec gather_places(const LineBlock *block, const float *line, int64_t place, int count, float padding)
{
    float lanes[VEC_LANES];
    vec_store(lanes, vec_splat(padding));
    for (int i = 0; i < count; i++, place += block->stride)
        if ((uint64_t)place < (uint64_t)block->places)
            lanes[i] = line[place * block->step];
    return vec_load(lanes);
}

INLINE Vec combine_weighted(ContractKind kind, Vec sum, Vec x, float weight)
{
    return kind == CONTRACT_CONV ? vec_fma(x, vec_splat(weight), sum) : combine(kind, sum, x, NULL);
}

/* Some vectors of positions from `done` on. Unless they are `inside`, each tap looks whether it meets an
 * edge. */
INLINE void combine_positions(const LineBlock *block, ContractKind kind, int stride, int64_t done,
                              int vectors, bool inside)
{
    int count = inside ? VEC_LANES : lanes_in(block->count - done);
    int64_t span = (int64_t)stride * VEC_LANES, shift = done * block->stride;
    Sums sums;
    FOR_EACH_SUM (1, vectors)
        sums[i][v] = vec_splat(neutral(kind));
    for (const LineTap *tap = block->taps; tap < block->taps + block->tap_count; tap++) {
        int64_t place = tap->first + shift;
        bool loads = inside || (stride && place >= 0 && place <= block->places - span);
        FOR_EACH_SUM (1, vectors) {
            Vec x = !loads        ? gather_places(block, tap->line, place, count, neutral(kind))
                    : stride == 1 ? vec_load(tap->line + place + v * span)
                                  : vec_load_evens(tap->line + place + v * span);
            sums[i][v] = combine_weighted(kind, sums[i][v], x, tap->weight);
        }
    }
    if (inside)
        store_tile(&block->destination, kind == CONTRACT_WINDOW_MAX, sums, 1, vectors, done, 0, 0);
    else
        store_edge(&block->destination, kind == CONTRACT_WINDOW_MAX, sums[0][0], done, 0, count);
}

/* `stride` is 1 or 2 where the line is dense, and otherwise 0. */
INLINE void combine_line_by(const LineBlock *block, ContractKind kind, int stride)
{
    enum { VECTORS = 4, POSITIONS = VECTORS * VEC_LANES };
    for (int64_t done = 0; done < block->count;) {
        bool inside = stride && done + POSITIONS <= block->count && block->lowest + done * stride >= 0 &&
                      block->highest + done * stride <= block->places - (int64_t)POSITIONS * stride;
        if (inside)
            combine_positions(block, kind, stride, done, VECTORS, true);
        else
            combine_positions(block, kind, stride, done, 1, false);
        done += inside ? POSITIONS : VEC_LANES;
    }
}

INLINE void combine_line_of(const LineBlock *block, ContractKind kind)
{
    if (block->step != 1 || block->stride > 2)
        combine_line_by(block, kind, 0);
    else if (block->stride == 1)
        combine_line_by(block, kind, 1);
    else
        combine_line_by(block, kind, 2);
}

static void combine_line(const LineBlock *block)
{
    if (block->kind == CONTRACT_CONV)
        combine_line_of(block, CONTRACT_CONV);
    else if (block->kind == CONTRACT_WINDOW_MAX)
        combine_line_of(block, CONTRACT_WINDOW_MAX);
    else
        combine_line_of(block, CONTRACT_WINDOW_SUM);
}

const ChannelKernels ISA_NAME(channel_kernels) = {combine_tile, convolve_strip, combine_line};
