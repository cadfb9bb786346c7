#include "runtime/cpu/contract/row_tiles.h"

#include <string.h>

bool has_images_last(const BoundContraction *bound)
{
    return bound->x_stride == 1 && bound->channel_stride != 1 && bound->filter.groups == 1 &&
           bound->filter.taps > 0 && bound->positions <= FEW_POSITIONS &&
           bound->rows.total >= TILE_ROWS * bound->positions && bound->filter.columns > QUAD;
}

/* With as few channels as an image has, the microkernel's loop over them is too short. So a 7x7 window on 3
 * channels is given to it as 147 taps of one channel. */
static bool has_terms_as_taps(const BoundContraction *bound)
{
    return bound->sliding && bound->filter.channels <= QUAD && bound->filter.groups == 1 &&
           bound->axes[LAST_AXIS].input_dilation == 1 && !has_images_last(bound);
}

/* An x with its images last is gathered as [tile][term][row]. This is the distance between two tiles: an odd
 * number of cache lines, which spreads them over the cache's sets. */
static int64_t tile_pitch(const Filter *filter)
{
    return (divide_up(TILE_ROWS * filter->chunk_taps * filter->chunk_channels, LINE_FLOATS) | 1) *
           LINE_FLOATS;
}

GemmScratch carve_gemm_scratch(const BoundContraction *bound, Carver *carver)
{
    const Filter *filter = &bound->filter;
    int64_t rows = bound->rows.size, depth = filter->chunk_taps * filter->chunk_channels;
    GemmScratch scratch = {.row_spacing = has_images_last(bound) ? bound->positions
                                          : bound->sliding       ? bound->axes[LAST_AXIS].input_dilation
                                                                 : 1};
    scratch.tiles = carve(carver, rows, sizeof(RowTile));
    scratch.positions = carve(carver, bound->sliding ? rows : 0, sizeof(WindowPosition));
    scratch.taps = carve(carver, 1, sizeof(TapTable));
    scratch.offsets = carve(carver, rows * filter->chunk_taps, sizeof(int64_t));
    scratch.term_offsets = carve(carver, has_terms_as_taps(bound) ? 2 * CHUNK_DEPTH : 0, sizeof(int64_t));
    int64_t gathered = has_images_last(bound) ? (rows / TILE_ROWS + bound->positions) * tile_pitch(filter)
                                              : rows * bound->groups.size * (depth + 1);
    scratch.gathered = carve(carver, gathered, sizeof(float));
    scratch.panels = carve(carver, bound->packed->panels ? 0 : CACHED_COLUMNS * depth, sizeof(float));
    return scratch;
}

/* Deals the rows of the task out to row tiles. With a dilated input, as in a transposed conv, most taps fall
 * into the gaps. Positions of a line that lie `row_spacing` apart meet elements with the same taps, so they
 * share a tile, which can then skip the other taps. */
void lay_out_tiles(const ContractTask *task, GemmScratch *scratch)
{
    int64_t spacing = scratch->row_spacing, stride = task->bound->result_stride;
    int64_t line =
        spacing > 1 && !has_images_last(task->bound) ? task->bound->axes[LAST_AXIS].outputs : INT64_MAX;
    for (int64_t begin = 0, end; begin < task->rows; begin = end) {
        end = begin + MIN(task->rows - begin, line - (task->row + begin) % line);
        int64_t period = MIN(spacing, end - begin);
        for (int64_t first = begin; first < begin + period; first++)
            for (int64_t row = first; row < end; row += TILE_ROWS * period) {
                RowTile *tile = &scratch->tiles[scratch->tile_count++];
                tile->count =
                    (int)(row + (TILE_ROWS - 1) * period < end ? TILE_ROWS : divide_up(end - row, period));
                tile->result_offset = row * stride;
                tile->result_stride = period * stride;
                tile->first_row = row;
            }
    }
}

static void gather_rows(const float *const *sources, int count, int64_t first, int64_t channels,
                        int64_t channel_stride, float *to, int64_t depth)
{
    for (int i = 0; i < count; i++, to += depth) {
        if (!sources[i])
            memset(to, 0, (size_t)channels * sizeof(float));
        else if (channel_stride == 1)
            memcpy(to, sources[i] + first, (size_t)channels * sizeof(float));
        else
            for (int64_t k = 0; k < channels; k++)
                to[k] = sources[i][(first + k) * channel_stride];
    }
}

/* Points a tile at x in place. Returns false if some row of it meets padding. */
static bool point_at_x(const ContractTask *task, const GemmScratch *scratch, RowTile *tile, int64_t channel)
{
    int64_t row = tile->first_row;
    const BoundContraction *bound = task->bound;
    for (int i = 0; i < tile->count; i++) {
        if (bound->sliding && !scratch->positions[row + i].inside)
            return false;
        int64_t origin =
            bound->sliding ? scratch->positions[row + i].origin : (task->row + row + i) * bound->x_stride;
        tile->rows[i] = task->x + origin + channel * bound->channel_stride;
    }
    tile->offsets = scratch->taps->offsets;
    tile->channel_stride = bound->channel_stride;
    return true;
}

/* The same for a dilated input, whose tiles each lie in one line. Returns false if a tap meets elements in
 * only some of the rows. */
static bool point_along_line(const ContractTask *task, const GemmScratch *scratch, RowTile *tile, Chunk chunk,
                             int64_t *offsets)
{
    const SpatialAxis *axis = &task->bound->axes[LAST_AXIS];
    int64_t last = (tile->count - 1) * scratch->row_spacing;
    const float *origin = NULL;
    if (last * axis->stride >= axis->places) /* the tile could stick out at both ends */
        return false;
    for (int tap = 0; tap < chunk.taps; tap++) {
        const float *ends[2];
        offsets[tap] = SKIPPED_TAP;
        if (!find_sources(task, scratch->positions + tile->first_row, last, 2, scratch->taps->reach[tap],
                          NULL, ends))
            continue;
        if (!ends[0] || !ends[1])
            return false;
        origin = origin ? origin : ends[0];
        offsets[tap] = ends[0] - origin;
    }
    for (int i = 0; i < tile->count; i++)
        tile->rows[i] = (origin ? origin + i * axis->stride * axis->x_stride : task->x) +
                        chunk.channel * task->bound->channel_stride;
    tile->offsets = offsets;
    tile->channel_stride = task->bound->channel_stride;
    return true;
}

static void gather_tile(const ContractTask *task, const GemmScratch *scratch, RowTile *tile, Chunk chunk,
                        int64_t *offsets, float *gathered)
{
    const BoundContraction *bound = task->bound;
    int64_t row = tile->first_row, depth = chunk.taps * chunk.channels;
    for (int tap = 0; tap < chunk.taps; tap++) {
        const float *sources[TILE_ROWS];
        offsets[tap] = SKIPPED_TAP;
        if (!bound->sliding)
            for (int i = 0; i < tile->count; i++)
                sources[i] = task->x + (task->row + row + i) * bound->x_stride;
        else if (!find_sources(task, scratch->positions + row, scratch->row_spacing, tile->count,
                               scratch->taps->reach[tap], NULL, sources))
            continue;
        offsets[tap] = tap * chunk.channels;
        gather_rows(sources, tile->count, chunk.channel, chunk.channels, bound->channel_stride,
                    gathered + offsets[tap], depth);
    }
    for (int i = 0; i < tile->count; i++)
        tile->rows[i] = gathered + i * depth;
    tile->offsets = offsets;
    tile->channel_stride = 1;
}

/* One term of some tiles, whose images follow each other from `from` on. NULL stands for padding. */
static inline void gather_term(const float *from, int64_t images, float *to, int64_t pitch)
{
    int64_t image = 0;
    for (; from && image + TILE_ROWS <= images; image += TILE_ROWS, to += pitch)
        memcpy(to, from + image, sizeof(float[TILE_ROWS]));
    for (; !from && image < images; image += TILE_ROWS, to += pitch)
        memset(to, 0, sizeof(float[TILE_ROWS]));
    for (; image < images; image++)
        *to++ = from[image];
}

/* One position of some images, for each term of the chunk. */
static void gather_position(const ContractTask *task, const GemmScratch *scratch, Chunk chunk,
                            const WindowPosition *position, int64_t images, float *to)
{
    const BoundContraction *bound = task->bound;
    enum { AHEAD = 4 }; /* terms, whose lines are asked for early */
    int64_t pitch = tile_pitch(&bound->filter);
    for (int tap = 0; tap < chunk.taps; tap++) {
        const float *from = bound->sliding ? find_source(task, position, scratch->taps->reach[tap])
                                           : task->x + position->image;
        for (int64_t channel = chunk.channel; channel < chunk.channel + chunk.channels;
             channel++, to += TILE_ROWS) {
            for (int64_t i = 0; from && channel + AHEAD < bound->filter.channels && i < images;
                 i += LINE_FLOATS)
                __builtin_prefetch(from + (channel + AHEAD) * bound->channel_stride + i);
            gather_term(from ? from + channel * bound->channel_stride : NULL, images, to, pitch);
        }
    }
}

/* Gathers an x with its images last. The tiles of one position follow each other, so the first of them
 * gathers for all. Afterwards each tile has one tap, whose channels are all the terms of the chunk. */
static void gather_images(const ContractTask *task, const GemmScratch *scratch, Chunk chunk)
{
    const BoundContraction *bound = task->bound;
    for (int t = 0; t < scratch->tile_count; t++) {
        RowTile *tile = &scratch->tiles[t];
        float *gathered = scratch->gathered + t * tile_pitch(&bound->filter);
        if (tile->first_row < bound->positions) {
            WindowPosition position = {.image = task->row};
            gather_position(task, scratch, chunk,
                            bound->sliding ? &scratch->positions[tile->first_row] : &position,
                            divide_up(task->rows - tile->first_row, bound->positions), gathered);
        }
        for (int i = 0; i < tile->count; i++)
            tile->rows[i] = gathered + i;
        tile->offsets = scratch->taps->offsets;
        tile->channel_stride = TILE_ROWS;
    }
    scratch->taps->offsets[0] = 0;
}

static void gather_terms(const ContractTask *task, const GemmScratch *scratch, Chunk chunk,
                         const WindowPosition *position, float *to)
{
    if (position->inside) {
        for (int64_t term = 0; term < chunk.taps * chunk.channels; term++)
            to[term] = task->x[position->origin + scratch->term_offsets[term]];
        return;
    }
    for (int tap = 0; tap < chunk.taps; tap++) {
        const float *from = find_source(task, position, scratch->taps->reach[tap]);
        for (int64_t channel = 0; channel < chunk.channels; channel++)
            *to++ = from ? from[channel * task->bound->channel_stride] : 0;
    }
}

static void prepare_terms(const ContractTask *task, const GemmScratch *scratch, Chunk chunk)
{
    int64_t depth = 0, *gathered_offsets = scratch->term_offsets + CHUNK_DEPTH;
    for (int tap = 0; tap < chunk.taps; tap++) {
        for (int64_t channel = 0; channel < chunk.channels; channel++, depth++) {
            scratch->term_offsets[depth] =
                scratch->taps->offsets[tap] + channel * task->bound->channel_stride;
            gathered_offsets[depth] = depth;
        }
    }
    float *gathered = scratch->gathered;
    for (RowTile *tile = scratch->tiles; tile < scratch->tiles + scratch->tile_count; tile++) {
        bool is_inside = point_at_x(task, scratch, tile, 0);
        tile->offsets = is_inside ? scratch->term_offsets : gathered_offsets;
        tile->channel_stride = 1;
        for (int i = 0; !is_inside && i < tile->count; i++, gathered += depth) {
            gather_terms(task, scratch, chunk, &scratch->positions[tile->first_row + i], gathered);
            tile->rows[i] = gathered;
        }
    }
}

void prepare_tiles(const ContractTask *task, const GemmScratch *scratch, Chunk chunk)
{
    enum { NEAR_CHANNELS = 16 };
    const BoundContraction *bound = task->bound;
    bool scattered =
        bound->channel_stride != 1 && chunk.channels > NEAR_CHANNELS && task->columns > CACHED_COLUMNS / 2;
    int64_t *offsets = scratch->offsets;
    float *gathered = scratch->gathered;
    scratch->taps->offsets[0] = 0;
    if (bound->sliding)
        find_taps(bound, chunk, scratch->taps);
    if (has_images_last(bound) || has_terms_as_taps(bound)) {
        (has_images_last(bound) ? gather_images : prepare_terms)(task, scratch, chunk);
        return;
    }
    for (RowTile *tile = scratch->tiles; tile < scratch->tiles + scratch->tile_count; tile++) {
        if (!scattered && point_at_x(task, scratch, tile, chunk.channel))
            continue;
        if (scattered || scratch->row_spacing == 1 || !point_along_line(task, scratch, tile, chunk, offsets))
            gather_tile(task, scratch, tile, chunk, offsets, gathered);
        offsets += chunk.taps;
        gathered += chunk.channels * chunk.taps * tile->count;
    }
}

int64_t channels_of_a_tap(const BoundContraction *bound, Chunk chunk)
{
    return has_images_last(bound)     ? chunk.taps * chunk.channels
           : has_terms_as_taps(bound) ? 1
                                      : chunk.channels;
}
