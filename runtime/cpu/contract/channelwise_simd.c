#include "runtime/cpu/contract/channelwise_simd.h"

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

INLINE void combine_panel(const ChannelwiseArguments *args, ContractKind kind, int depth, int64_t column)
{
    const int rows = TILE_ROWS, vectors = PANEL_VECTORS;
    Sums sums;
    FOR_EACH_SUM (rows, vectors)
        sums[i][v] = vec_splat(neutral(kind));
    for (int64_t tap = 0; tap < args->taps; tap++) {
        const float *const *sources = args->sources[tap];
        const float *w =
            kind == CONTRACT_CONV ? args->w + (column * args->taps + tap * PANEL) * depth : args->padding;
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
    store_tile(&args->destination, kind == CONTRACT_WINDOW_MAX, sums, rows, vectors, 0, args->result_stride,
               column);
}

/* One vector of channels, for any channel stride and any number of rows and lanes. */
INLINE void combine_vector(const ChannelwiseArguments *args, ContractKind kind, int depth, int64_t column)
{
    int count = lanes_in(args->channels - column);
    int64_t panel = column / PANEL * PANEL;
    int64_t width = MIN(round_up(args->channels - panel, VEC_LANES), PANEL);
    int64_t first = panel * args->taps * depth + (column - panel);
    for (int64_t i = 0; i < args->count; i++) {
        Vec sum = vec_splat(neutral(kind));
        for (int64_t tap = 0; tap < args->taps; tap++) {
            if (!args->sources[tap][0])
                continue;
            Vec x = load_channels(args->sources[tap][i], args->padding, column, args->channel_stride, count);
            UNROLLED
            for (int k = 0; k < depth; k++)
                sum = combine(kind, sum, channel_at(x, depth, k),
                              kind == CONTRACT_CONV ? args->w + first + (tap * depth + k) * width : NULL);
        }
        store_edge(&args->destination, kind == CONTRACT_WINDOW_MAX, sum, i * args->result_stride + column,
                   column, count);
    }
}

INLINE void combine_kind(const ChannelwiseArguments *args, ContractKind kind, int depth)
{
    int64_t column = 0;
    for (; args->channel_stride == 1 && args->count == TILE_ROWS && column + PANEL <= args->channels;
         column += PANEL)
        combine_panel(args, kind, depth, column);
    for (; column < args->channels; column += VEC_LANES)
        combine_vector(args, kind, depth, column);
}

static void combine_tile(const ChannelwiseArguments *args)
{
    if (args->depth == QUAD)
        combine_kind(args, CONTRACT_CONV, QUAD);
    else if (args->kind == CONTRACT_CONV)
        combine_kind(args, CONTRACT_CONV, 1);
    else if (args->kind == CONTRACT_WINDOW_MAX)
        combine_kind(args, CONTRACT_WINDOW_MAX, 1);
    else
        combine_kind(args, CONTRACT_WINDOW_SUM, 1);
}

INLINE void add_window_line(Sums sums, const float *const *sources, int64_t column, const float *w,
                            int64_t w_step, int width, int stride)
{
    Vec weights[WIDEST_DEPTHWISE];
    UNROLLED
    for (int k = 0; k < width; k++)
        weights[k] = vec_load(w + k * w_step);
    UNROLLED
    for (int j = 0; j < (DEPTHWISE_ROWS - 1) * stride + width; j++) {
        Vec x = vec_load(sources[j] + column);
        UNROLLED
        for (int i = 0; i < DEPTHWISE_ROWS; i++)
            if (j >= i * stride && j < i * stride + width)
                sums[i][0] = vec_fma(x, weights[j - i * stride], sums[i][0]);
    }
}

/* Only the last lines of the window, as many as its stride, are not in the cache from the line above. */
INLINE void prefetch_next_call(const DepthwiseArguments *args, int64_t column, int width, int stride)
{
    for (int line = MAX(args->lines - stride, 0); line < args->lines; line++) {
        UNROLLED
        for (int j = width - stride; j < (DEPTHWISE_ROWS - 1) * stride + width; j++)
            prefetch(args->sources[line][j], args->prefetch_distance + column);
    }
}

INLINE void convolve_with_stride(const DepthwiseArguments *args, int width, int stride)
{
    for (int64_t column = 0; column < args->channels; column += VEC_LANES) {
        int64_t panel = column & -PANEL, w_step = MIN(args->channels - panel, PANEL);
        const float *w = args->w + panel * args->taps + (column - panel);
        if (column % LINE_FLOATS == 0)
            prefetch_next_call(args, column, width, stride);
        Sums sums;
        FOR_EACH_SUM (DEPTHWISE_ROWS, 1)
            sums[i][v] = (Vec){0};
        for (int line = 0; line < args->lines; line++)
            add_window_line(sums, args->sources[line], column, w + args->first_taps[line] * w_step, w_step,
                            width, stride);
        if (args->count == DEPTHWISE_ROWS) {
            store_tile(&args->destination, false, sums, DEPTHWISE_ROWS, 1, 0, args->result_stride, column);
            continue;
        }
        FOR_EACH_SUM (DEPTHWISE_ROWS, 1)
            if (i < args->count)
                store_edge(&args->destination, false, sums[i][v], i * args->result_stride + column, column,
                           VEC_LANES);
    }
}

INLINE void convolve_with_width(const DepthwiseArguments *args, int width)
{
    if (args->stride == 1)
        convolve_with_stride(args, width, 1);
    else
        convolve_with_stride(args, width, 2);
}

static void convolve_depthwise(const DepthwiseArguments *args)
{
    if (args->width == 3)
        convolve_with_width(args, 3);
    else if (args->width == 5)
        convolve_with_width(args, 5);
    else
        convolve_with_width(args, 7);
}

/* A vector of positions with any stride. */
INLINE Vec gather_places(const PlanarArguments *args, const float *line, int64_t place, int count,
                         float padding)
{
    float lanes[VEC_LANES];
    vec_store(lanes, vec_splat(padding));
    for (int i = 0; i < count; i++, place += args->stride)
        if ((uint64_t)place < (uint64_t)args->places)
            lanes[i] = line[place * args->element_stride];
    return vec_load(lanes);
}

/* A vector of positions at the edge of a dense line, with a stride of 1 or 2. */
INLINE Vec load_at_edge(const PlanarArguments *args, const float *line, int64_t place, int stride,
                        Vec padding)
{
    if (place >= args->places)
        return padding;
    Vec low = vec_load_padded(line, args->places, place, padding);
    return stride == 1 ? low
                       : vec_evens(low, vec_load_padded(line, args->places, place + VEC_LANES, padding));
}

INLINE Vec combine_weighted(ContractKind kind, Vec sum, Vec x, float weight)
{
    return kind == CONTRACT_CONV ? vec_fma(x, vec_splat(weight), sum) : combine(kind, sum, x, NULL);
}

/* Some vectors of positions from `done` on, in some lines from `line` on. Unless they are `inside`, each tap
 * looks whether it meets an edge, once for all the lines. */
INLINE void combine_positions(const PlanarArguments *args, ContractKind kind, int stride, int64_t line,
                              int lines, int64_t done, int vectors, bool inside)
{
    int count = inside ? VEC_LANES : lanes_in(args->count - done);
    int64_t span = (int64_t)stride * VEC_LANES, shift = done * args->stride, next = args->line_stride;
    Sums sums;
    FOR_EACH_SUM (lines, vectors)
        sums[i][v] = vec_splat(neutral(kind));
    for (const LineTap *tap = args->taps; tap < args->taps + args->tap_count; tap++) {
        const float *first = tap->line + line * next;
        int64_t place = tap->first + shift;
        bool loads = inside || (stride && place >= 0 && place <= args->places - span);
        FOR_EACH_SUM (lines, vectors) {
            const float *from = first + i * next;
            Vec x = !stride       ? gather_places(args, from, place, count, neutral(kind))
                    : !loads      ? load_at_edge(args, from, place, stride, vec_splat(neutral(kind)))
                    : stride == 1 ? vec_load(from + place + v * span)
                                  : vec_load_evens(from + place + v * span);
            sums[i][v] = combine_weighted(kind, sums[i][v], x, tap->weight);
        }
    }
    bool is_max = kind == CONTRACT_WINDOW_MAX;
    int64_t at = line * args->count + done;
    if (inside || HAS_FREE_MASKS)
        store_masked_tile(&args->destination, is_max, sums, (TileShape){lines, vectors, !inside, count}, at,
                          args->count, 0);
    else
        FOR_EACH_SUM (lines, 1)
            store_edge(&args->destination, is_max, sums[i][v], at + i * args->count, 0, count);
}

/* The sums that are in flight at once: vectors of one line, or one vector of as many lines. */
enum { PLANAR_SUMS = 4 };

INLINE void combine_one_line(const PlanarArguments *args, ContractKind kind, int stride, int64_t line)
{
    enum { POSITIONS = PLANAR_SUMS * VEC_LANES };
    for (int64_t done = 0; done < args->count;) {
        bool inside = stride && done + POSITIONS <= args->count && args->lowest + done * stride >= 0 &&
                      args->highest + done * stride <= args->places - (int64_t)POSITIONS * stride;
        if (inside)
            combine_positions(args, kind, stride, line, 1, done, PLANAR_SUMS, true);
        else
            combine_positions(args, kind, stride, line, 1, done, 1, false);
        done += inside ? POSITIONS : VEC_LANES;
    }
}

/* `stride` is 1 or 2 where the lines are dense, and otherwise 0. */
INLINE void combine_lines_by(const PlanarArguments *args, ContractKind kind, int stride)
{
    int64_t line = 0;
    for (; stride && line + PLANAR_SUMS <= args->lines; line += PLANAR_SUMS)
        for (int64_t done = 0; done < args->count; done += VEC_LANES)
            combine_positions(args, kind, stride, line, PLANAR_SUMS, done, 1, false);
    for (; line < args->lines; line++)
        combine_one_line(args, kind, stride, line);
}

INLINE void combine_lines_of(const PlanarArguments *args, ContractKind kind)
{
    if (args->element_stride != 1 || args->stride > 2)
        combine_lines_by(args, kind, 0);
    else if (args->stride == 1)
        combine_lines_by(args, kind, 1);
    else
        combine_lines_by(args, kind, 2);
}

static void combine_lines(const PlanarArguments *args)
{
    if (args->kind == CONTRACT_CONV)
        combine_lines_of(args, CONTRACT_CONV);
    else if (args->kind == CONTRACT_WINDOW_MAX)
        combine_lines_of(args, CONTRACT_WINDOW_MAX);
    else
        combine_lines_of(args, CONTRACT_WINDOW_SUM);
}

const ChannelwiseMicrokernels ISA_NAME(channelwise_microkernels) = {combine_tile, convolve_depthwise,
                                                                    combine_lines};
