#include "runtime/cpu/contract/gemm.h"

#include "runtime/cpu/contract/taps.h"

#include <string.h>

enum { MOST_POSITIONS = 64 };

typedef struct GemmScratch {
    RowTile *tiles;
    WindowPosition *positions;
    TapTable *taps;
    int64_t *offsets;      /* for each tile that skips taps or is gathered, one a tap */
    int64_t *term_offsets; /* where terms are taps: those in x, and then those in a gathered row */
    float *gathered, *panels;
    int tile_count;
    int64_t row_spacing; /* how many rows of the result apart the rows of a tile are */
} GemmScratch;

bool has_images_last(const BoundContraction *bound)
{
    return bound->x_stride == 1 && bound->channel_stride != 1 && bound->filter.groups == 1 &&
           bound->filter.taps > 0 && bound->positions <= MOST_POSITIONS &&
           bound->rows.total >= TILE_ROWS * bound->positions && bound->filter.columns > QUAD;
}

/* With so few channels, as in an image, the loop over them is too short. Each term then counts as a tap. */
static bool has_terms_as_taps(const BoundContraction *bound)
{
    return bound->sliding && bound->filter.channels <= QUAD && bound->filter.groups == 1 &&
           bound->axes[LAST_AXIS].input_dilation == 1 && !has_images_last(bound);
}

/* Such an x is gathered as [tile][term][row]. An odd number of cache lines spreads the tiles over the sets.
 */
static int64_t tile_pitch(const Filter *filter)
{
    return (divide_up(TILE_ROWS * filter->chunk_taps * filter->chunk_channels, LINE_FLOATS) | 1) *
           LINE_FLOATS;
}

static GemmScratch carve_scratch(const BoundContraction *bound, Carver *carver)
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

size_t gemm_scratch_bytes(const BoundContraction *bound)
{
    Carver carver = {0};
    carve_scratch(bound, &carver);
    return carver.used;
}

/* Deals the rows of the task out to row tiles. With a dilated input, as in a transposed conv, most taps fall
 * into the gaps. Positions of a line that lie `row_spacing` apart meet elements with the same taps, so they
 * share a tile, which can then skip the other taps. */
static void lay_out_tiles(const ContractTask *task, GemmScratch *scratch)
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

/* The tiles of a position follow each other. They then have all the terms of the chunk as channels of one
 * tap.
 */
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

static void prepare_tiles(const ContractTask *task, const GemmScratch *scratch, Chunk chunk)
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

/* The offset of the weights that are multiplied next: by this task, or else by the one likely to follow. */
static int64_t next_offset(const ContractTask *task, Chunk chunk, int64_t column)
{
    const Filter *filter = &task->bound->filter;
    if (column == task->column + task->columns) {
        if (next_chunk(filter, &chunk)) {
            column = task->column;
        } else {
            chunk = first_chunk(filter);
            column %= filter->columns;
        }
    }
    return packed_offset(task->bound->packed->gemm, filter, chunk, column);
}

/* The part of a matmul's weights that the task packs after the columns before `column`, if it lies in runs.
 */
static Runs unpacked_after(const ContractTask *task, Chunk chunk, int64_t column)
{
    const Filter *filter = &task->bound->filter;
    int64_t end = task->column + task->columns;
    if (filter->taps != 1 || (column == end && !next_chunk(filter, &chunk)))
        return (Runs){0};
    column = column == end ? task->column : column;
    int64_t columns = MIN(end - column, CACHED_COLUMNS);
    const float *first = task->w + column * filter->column_stride + chunk.channel * filter->channel_stride;
    if (filter->column_stride == 1)
        return (Runs){first, chunk.channels, columns, filter->channel_stride};
    return filter->channel_stride == 1 ? (Runs){first, columns, chunk.channels, filter->column_stride}
                                       : (Runs){0};
}

/* A matrix times a vector, either way round, where both operands are dense along the sum. */
static bool suits_dots(const BoundContraction *bound)
{
    const Filter *filter = &bound->filter;
    return !bound->sliding && bound->channel_stride == 1 && filter->taps == 1 &&
           filter->channel_stride == 1 && MIN(bound->rows.total, filter->columns) <= 2;
}

int64_t kept_panel_width(const BoundContraction *bound)
{
    const GemmMicrokernels *gemm = bound->packed->gemm;
    return MIN(round_up(bound->filter.columns, gemm->lanes), gemm->panel_width);
}

void gemm_keep_weights(const BoundContraction *bound, const float *w, KeptWeights *kept)
{
    const Filter *filter = &bound->filter;
    if (kept->source != w)
        bound->packed->gemm->pack(&(PackArguments){
            (const char *)w, filter->channel_stride, filter->column_stride, filter->channels, filter->columns,
            .to = kept->panels, .depth = filter->channels, .width = kept_panel_width(bound)});
    kept->source = w;
}

static void use_kept_weights(const ContractTask *task, Chunk chunk, int64_t column, GemmArguments *args)
{
    args->w_stride = kept_panel_width(task->bound);
    args->w_column_size = task->kept_depth;
    args->w = task->kept + column * task->kept_depth + chunk.channel * args->w_stride;
    column += args->columns;
    if (column == task->column + task->columns && next_chunk(&task->bound->filter, &chunk))
        column = task->column;
    if (column < task->bound->filter.columns)
        args->w_later = task->kept + column * task->kept_depth + chunk.channel * args->w_stride;
}

/* Finds the weights for some columns of a chunk, packs them if that repays, and calls the microkernel. */
static void multiply_columns(const ContractTask *task, const GemmScratch *scratch, Chunk chunk,
                             int64_t column, GemmArguments *args)
{
    const PackedContraction *packed = task->bound->packed;
    const GemmMicrokernels *gemm = packed->gemm;
    const Filter *filter = &task->bound->filter;
    void (*multiply)(const GemmArguments *) = gemm->multiply;
    if (packed->panels) {
        args->w = task->w + packed_offset(gemm, filter, chunk, column);
        args->w_later = weights_to_prefetch(
            packed, task->w - packed->panels + next_offset(task, chunk, column + args->columns),
            round_up(args->columns, gemm->panel_width) * chunk.taps * chunk.channels);
    } else if (packed->strips) {
        int64_t strip = task_strip_product(task, 0).strip + (column - task->column) / gemm->lanes;
        args->w = scratch->panels;
        packed->narrow->widen(packed->strips, strip, args->columns,
                              chunk.tap * filter->channels + chunk.channel, chunk.taps * chunk.channels,
                              scratch->panels);
    } else if (suits_dots(task->bound)) {
        args->w = task->w + column * filter->column_stride + chunk.channel;
        args->w_stride = filter->column_stride;
        multiply = gemm->dot;
    } else if (task->kept) {
        use_kept_weights(task, chunk, column, args);
    } else if (scratch->tile_count == 1 && filter->taps == 1 && filter->column_stride == 1 &&
               filter->channel_stride != 0 && args->columns % gemm->lanes == 0) {
        args->w = task->w + column + chunk.channel * filter->channel_stride; /* used once, so not packed */
        args->w_stride = filter->channel_stride;
        args->w_column_size = 1;
    } else if (chunk.taps > 0) {
        args->w = scratch->panels;
        args->unpacked_later = unpacked_after(task, chunk, column + args->columns);
        pack_chunk(gemm, filter, chunk, task->w + column * filter->column_stride, args->columns, NULL,
                   scratch->panels);
    }
    multiply(args);
}

static void multiply_chunk(const ContractTask *task, const GemmScratch *scratch, Chunk chunk)
{
    enum { NEAREST_FLOATS = 8 << 10 };
    const BoundContraction *bound = task->bound;
    int64_t depth = chunk.taps * chunk.channels;
    int64_t channels = has_images_last(bound) ? depth : has_terms_as_taps(bound) ? 1 : chunk.channels;
    bool large = bound->rows.total * bound->columns.total > NEAREST_FLOATS;
    int64_t end = task->column + task->columns, width = CACHED_COLUMNS;
    if (bound->packed->panels || task->kept) /* shallow weights leave room for more columns */
        width *= MAX(CHUNK_DEPTH / 2 / MAX(depth, 1), 1);
    for (int64_t column = task->column; column < end; column += width) {
        GemmArguments args = {.tiles = scratch->tiles,
                              .tile_count = scratch->tile_count,
                              .taps = depth ? (int)(depth / channels) : 0,
                              .channels = channels,
                              .columns = MIN(end - column, width),
                              .prefetches_result = large,
                              .destination =
                                  task_destination(task, task->row, column, chunk.first, chunk.last)};
        multiply_columns(task, scratch, chunk, column, &args);
    }
}

static void move_to_next_group(ContractTask *task, const GemmScratch *scratch)
{
    const Filter *filter = &task->bound->filter;
    task->first_group++;
    if (!task->bound->packed->strips)
        task->w += group_stride(task->bound->packed, filter);
    task->first_column += filter->columns;
    task->result_offset += filter->columns;
    for (RowTile *tile = scratch->tiles; tile < scratch->tiles + scratch->tile_count; tile++)
        for (int i = 0; i < tile->count; i++)
            tile->rows[i] += filter->channels * tile->channel_stride;
}

/* For so few rows it does not repay to widen narrow weights into a panel. */
static bool multiply_few_rows(const ContractTask *task)
{
    enum { FEW_ROWS = 2 };
    const BoundContraction *bound = task->bound;
    if (!bound->packed->strips || bound->rows.total > FEW_ROWS || bound->sliding ||
        bound->channel_stride != 1)
        return false;
    for (int64_t group = 0; group < task->groups; group++) {
        StripProduct product = task_strip_product(task, group);
        product.x = task->x + task->row * bound->x_stride + group * bound->filter.channels;
        product.x_stride = bound->x_stride;
        bound->packed->narrow->multiply_floats(&product);
    }
    task_finish_rows(task, task->row, task->rows);
    return true;
}

/* For so small a matmul, to lay out tiles and pack the weights would take longer than to multiply. */
static bool multiply_small(const ContractTask *task)
{
    enum { MOST_PRODUCTS = 8 << 10 };
    const BoundContraction *bound = task->bound;
    const Filter *filter = &bound->filter;
    if (bound->packed->spec.kind != CONTRACT_MATMUL || bound->packed->spec.weights ||
        filter->column_stride != 1 || filter->taps == 0 || filter->channels > CHUNK_DEPTH ||
        bound->rows.total <= 2 ||
        bound->rows.total * round_up(filter->columns, LINE_FLOATS) * filter->channels > MOST_PRODUCTS)
        return false;
    bound->packed->gemm->multiply_small(&(SmallProduct){
        task->x + task->row * bound->x_stride, task->w + task->column, task->rows, filter->channels,
        task->columns, bound->x_stride, bound->channel_stride, filter->channel_stride, bound->result_stride,
        task_destination(task, task->row, task->column, true, true)});
    task_finish_rows(task, task->row, task->rows);
    return true;
}

void gemm_run_task(const ContractTask *task)
{
    if (multiply_few_rows(task) || multiply_small(task))
        return;
    const BoundContraction *bound = task->bound;
    GemmScratch scratch = carve_scratch(bound, &(Carver){.base = task->scratch});
    lay_out_tiles(task, &scratch);
    if (bound->sliding)
        find_positions(bound, task->row, task->rows, scratch.positions);
    Chunk chunk = first_chunk(&bound->filter);
    do {
        Chunk of_all_groups = chunk;
        of_all_groups.channels *= task->groups;
        prepare_tiles(task, &scratch, of_all_groups);
        ContractTask group = *task;
        multiply_chunk(&group, &scratch, chunk);
        for (int64_t i = 1; i < task->groups; i++) {
            move_to_next_group(&group, &scratch);
            multiply_chunk(&group, &scratch, chunk);
        }
    } while (next_chunk(&bound->filter, &chunk));
    task_finish_rows(task, task->row, task->rows);
}
