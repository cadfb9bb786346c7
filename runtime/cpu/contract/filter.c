#include "runtime/cpu/contract/filter.h"

/* The size of the parts if `total` is cut evenly into parts of at most `most`. */
static int64_t even_share(int64_t total, int64_t most)
{
    return total ? divide_up(total, divide_up(total, most)) : 0;
}

static void describe_conv(Filter *filter, const ContractSpec *spec, const ContractLayout *w)
{
    bool channelwise = spec->groups > 1 &&
                       (w->shape[1] == 1 || (w->shape[1] == QUAD && spec->x_dtype == F32)) &&
                       w->shape[0] / spec->groups == w->shape[1];
    filter->method = channelwise ? METHOD_CHANNELWISE : METHOD_GEMM;
    filter->groups = channelwise ? 1 : spec->groups;
    filter->columns = w->shape[0] / filter->groups;
    filter->channels = w->shape[1];
    filter->column_stride = w->strides[0];
    filter->channel_stride = w->strides[1];
    for (int axis = 0; axis < spec->spatial; axis++) {
        filter->window[MAX_SPATIAL - spec->spatial + axis] = w->shape[2 + axis];
        filter->tap_strides[MAX_SPATIAL - spec->spatial + axis] = w->strides[2 + axis];
    }
}

Filter filter_from(const ContractSpec *spec, const ContractLayout *w, const int64_t *window, int64_t channels)
{
    Filter filter = {.method = METHOD_GEMM, .groups = 1, .channels = 1, .window = {1, 1, 1}, .taps = 1};
    if (spec->kind == CONTRACT_MATMUL) {
        filter.channels = w->shape[w->rank - 2];
        filter.channel_stride = w->strides[w->rank - 2];
        filter.columns = w->shape[w->rank - 1];
        filter.column_stride = w->strides[w->rank - 1];
    } else if (spec->kind == CONTRACT_CONV) {
        describe_conv(&filter, spec, w);
    } else {
        filter.method = METHOD_CHANNELWISE;
        filter.columns = channels;
        for (int axis = 0; axis < spec->spatial; axis++)
            filter.window[MAX_SPATIAL - spec->spatial + axis] = window[axis];
    }
    if (spec->planar) {
        filter.method = METHOD_PLANAR;
        filter.columns = 1;
    }
    for (int axis = 0; axis < MAX_SPATIAL; axis++)
        filter.taps *= filter.window[axis];
    if (filter.channels == 0)
        filter.taps = 0;
    filter.chunk_channels = even_share(filter.channels, CHUNK_DEPTH);
    int64_t fitting = CHUNK_DEPTH / MAX(filter.channels, 1);
    filter.chunk_taps = even_share(filter.taps, MIN(MAX(fitting, 1), CHUNK_TAPS));
    return filter;
}

static Chunk chunk_at(const Filter *filter, int64_t tap, int64_t channel)
{
    Chunk chunk = {tap,
                   channel,
                   MIN(filter->chunk_channels, filter->channels - channel),
                   (int)MIN(filter->chunk_taps, filter->taps - tap),
                   tap == 0 && channel == 0,
                   false};
    chunk.last = filter->taps == 0 ||
                 (tap + chunk.taps == filter->taps && channel + chunk.channels == filter->channels);
    return chunk;
}

/* An empty sum has one chunk, without taps. */
Chunk first_chunk(const Filter *filter)
{
    return chunk_at(filter, 0, 0);
}

bool next_chunk(const Filter *filter, Chunk *chunk)
{
    if (chunk->last)
        return false;
    int64_t channel = chunk->channel + chunk->channels;
    *chunk = channel < filter->channels ? chunk_at(filter, chunk->tap, channel)
                                        : chunk_at(filter, chunk->tap + chunk->taps, 0);
    return true;
}

int64_t packed_offset(const GemmMicrokernels *gemm, const Filter *filter, Chunk chunk, int64_t column)
{
    int64_t before = chunk.tap * filter->channels + chunk.channel;
    return before * round_up(filter->columns, gemm->lanes) + column * chunk.taps * chunk.channels;
}

int64_t tap_offset(const Filter *filter, int64_t tap)
{
    int64_t offset = 0;
    for (int axis = LAST_AXIS; axis >= 0 && tap > 0; tap /= filter->window[axis--])
        offset += tap % filter->window[axis] * filter->tap_strides[axis];
    return offset;
}

void pack_chunk(const GemmMicrokernels *gemm, const Filter *filter, Chunk chunk, const void *w,
                int64_t columns, const float *scale, float *to)
{
    PackArguments args = {.row_stride = filter->channel_stride,
                          .column_stride = filter->column_stride,
                          .rows = chunk.channels,
                          .columns = columns,
                          .scale = scale,
                          .depth = chunk.taps * chunk.channels};
    args.to = to;
    for (int64_t tap = 0; tap < chunk.taps; tap++) {
        int64_t offset = chunk.channel * filter->channel_stride + tap_offset(filter, chunk.tap + tap);
        args.from = (const char *)w + offset * (int64_t)sizeof(float);
        args.first = tap * chunk.channels;
        gemm->pack(&args);
    }
}

void release_weights(const ContractSpec *spec, int64_t first, int64_t count, int64_t stride)
{
    if (!spec->weight_blob || stride <= 0)
        return;
    int bits = dtype_bits(spec->weight_format.dtype);
    const char *start = (const char *)spec->weights + first * stride * bits / 8;
    size_t left = spec->weight_blob->size - (size_t)(start - (const char *)spec->weight_blob->data);
    blob_rest(spec->weight_blob, start, MIN((size_t)(count * stride * bits / 8), left));
}

/* Goes through the weights in the order in which they lie, so that few of their pages are held at a time. */
static void pack_group(const PackedContraction *packed, int64_t group, float *to)
{
    enum { SLAB_FLOATS = 64 << 10 };
    const ContractSpec *spec = &packed->spec;
    const Filter *filter = &packed->filter;
    bool by_columns = filter->column_stride > filter->channel_stride;
    int64_t slab = filter->columns;
    if (by_columns)
        slab = round_up(divide_up(SLAB_FLOATS, MAX(filter->column_stride, 1)), packed->gemm->panel_width);
    for (int64_t column = 0; column < filter->columns; column += slab) {
        int64_t first = group * filter->columns + column, columns = MIN(slab, filter->columns - column);
        const char *w = (const char *)spec->weights + first * filter->column_stride * (int64_t)sizeof(float);
        Chunk chunk = first_chunk(filter);
        do {
            pack_chunk(packed->gemm, filter, chunk, w, columns,
                       spec->column_scale ? spec->column_scale + first : NULL,
                       to + packed_offset(packed->gemm, filter, chunk, column));
            if (!by_columns)
                release_weights(spec, chunk.channel, chunk.channels, filter->channel_stride);
        } while (next_chunk(filter, &chunk));
        if (by_columns && filter->groups == 1)
            release_weights(spec, first, columns, filter->column_stride);
    }
}

void pack_filter(Arena *arena, PackedContraction *packed)
{
    const Filter *filter = &packed->filter;
    int64_t size = checked_mul(arena->env, filter->taps * filter->channels,
                               round_up(filter->columns, packed->gemm->lanes));
    int64_t bytes = checked_mul(arena->env, size, checked_mul(arena->env, filter->groups, sizeof(float)));
    float *panels = arena_alloc_buffer(arena, (size_t)bytes);
    for (int64_t group = 0; size > 0 && group < filter->groups; group++)
        pack_group(packed, group, panels + group * size);
    packed->panels = panels;
    packed->panel_floats = size * filter->groups;
}

int64_t group_stride(const PackedContraction *packed, const Filter *filter)
{
    if (packed->panels)
        return filter->taps * filter->channels * round_up(filter->columns, packed->gemm->lanes);
    return filter->columns * filter->column_stride;
}

const float *weights_to_prefetch(const PackedContraction *packed, int64_t offset, int64_t count)
{
    return count <= packed->panel_floats ? packed->panels + MIN(offset, packed->panel_floats - count) : NULL;
}
