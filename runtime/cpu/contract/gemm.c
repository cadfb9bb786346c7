/* Matmul and conv as a matrix product. The kernel reads x where it lies. Only a tile that meets padding, or
 * whose channels are far apart, is first gathered, one chunk at a time. */
#include "runtime/cpu/contract/bound.h"

#include <string.h>

typedef struct Workspace {
    RowTile *tiles;
    Position *positions;
    TapTable *taps;
    int64_t *offsets; /* for each tile that skips taps or is gathered, one a tap */
    float *gathered, *panels;
    int tile_count;
    int64_t row_step; /* between the rows of a tile */
} Workspace;

static Workspace carve_workspace(const BoundContraction *bound, Carver *carver)
{
    const Filter *filter = &bound->filter;
    int64_t rows = bound->rows.size, depth = filter->chunk_taps * filter->chunk_channels;
    Workspace space = {.row_step = bound->sliding ? bound->axes[LAST_AXIS].input_dilation : 1};
    space.tiles = carve(carver, rows, sizeof(RowTile));
    space.positions = carve(carver, bound->sliding ? rows : 0, sizeof(Position));
    space.taps = carve(carver, 1, sizeof(TapTable));
    space.offsets = carve(carver, rows * filter->chunk_taps, sizeof(int64_t));
    space.gathered = carve(carver, rows * depth * bound->groups.size, sizeof(float));
    space.panels = carve(carver, bound->plan->packed ? 0 : GROUP_COLUMNS * depth, sizeof(float));
    return space;
}

size_t product_scratch(const BoundContraction *bound)
{
    Carver carver = {0};
    carve_workspace(bound, &carver);
    return carver.used;
}

/* With a dilated input, the positions of a line that lie `row_step` apart meet elements with the same taps.
 * They share a tile, so that the other taps can be skipped. */
static void lay_out_tiles(const ContractTask *task, Workspace *space)
{
    int64_t step = space->row_step, stride = task->bound->result_stride;
    int64_t line = step > 1 ? task->bound->axes[LAST_AXIS].outputs : INT64_MAX;
    for (int64_t begin = 0, end; begin < task->rows; begin = end) {
        end = begin + MIN(task->rows - begin, line - (task->row + begin) % line);
        int64_t period = MIN(step, end - begin);
        for (int64_t phase = begin; phase < begin + period; phase++)
            for (int64_t row = phase; row < end; row += TILE_ROWS * period) {
                RowTile *tile = &space->tiles[space->tile_count++];
                tile->count =
                    (int)(row + (TILE_ROWS - 1) * period < end ? TILE_ROWS : divide_up(end - row, period));
                tile->result_offset = row * stride;
                tile->result_stride = period * stride;
                tile->first_row = row;
            }
    }
}

static void gather_rows(const float *const *sources, int count, int64_t first, int64_t channels, int64_t step,
                        float *to, int64_t depth)
{
    for (int i = 0; i < count; i++, to += depth) {
        if (!sources[i])
            memset(to, 0, (size_t)channels * sizeof(float));
        else if (step == 1)
            memcpy(to, sources[i] + first, (size_t)channels * sizeof(float));
        else
            for (int64_t k = 0; k < channels; k++)
                to[k] = sources[i][(first + k) * step];
    }
}

/* Gives false if some row of the tile meets padding. */
static bool point_at_x(const ContractTask *task, const Workspace *space, RowTile *tile, int64_t channel)
{
    int64_t row = tile->first_row;
    const BoundContraction *bound = task->bound;
    for (int i = 0; i < tile->count; i++) {
        if (bound->sliding && !space->positions[row + i].inside)
            return false;
        int64_t origin =
            bound->sliding ? space->positions[row + i].origin : (task->row + row + i) * bound->x_stride;
        tile->rows[i] = task->x + origin + channel * bound->step;
    }
    tile->offsets = space->taps->offsets;
    tile->step = bound->step;
    return true;
}

/* For a dilated input, whose tiles lie in one line. Gives false if a tap meets elements in only some rows. */
static bool point_along_line(const ContractTask *task, const Workspace *space, RowTile *tile, Chunk chunk,
                             int64_t *offsets)
{
    const SpatialAxis *axis = &task->bound->axes[LAST_AXIS];
    int64_t last = (tile->count - 1) * space->row_step;
    const float *origin = NULL;
    if (last * axis->stride >= axis->places) /* the tile could stick out at both ends */
        return false;
    for (int tap = 0; tap < chunk.taps; tap++) {
        const float *ends[2];
        offsets[tap] = SKIPPED_TAP;
        if (!find_sources(task, space->positions + tile->first_row, last, 2, space->taps->reach[tap], NULL,
                          ends))
            continue;
        if (!ends[0] || !ends[1])
            return false;
        origin = origin ? origin : ends[0];
        offsets[tap] = ends[0] - origin;
    }
    for (int i = 0; i < tile->count; i++)
        tile->rows[i] = (origin ? origin + i * axis->stride * axis->x_stride : task->x) +
                        chunk.channel * task->bound->step;
    tile->offsets = offsets;
    tile->step = task->bound->step;
    return true;
}

static void gather_tile(const ContractTask *task, const Workspace *space, RowTile *tile, Chunk chunk,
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
        else if (!find_sources(task, space->positions + row, space->row_step, tile->count,
                               space->taps->reach[tap], NULL, sources))
            continue;
        offsets[tap] = tap * chunk.channels;
        gather_rows(sources, tile->count, chunk.channel, chunk.channels, bound->step, gathered + offsets[tap],
                    depth);
    }
    for (int i = 0; i < tile->count; i++)
        tile->rows[i] = gathered + i * depth;
    tile->offsets = offsets;
    tile->step = 1;
}

static void prepare_tiles(const ContractTask *task, const Workspace *space, Chunk chunk)
{
    enum { NEAR_CHANNELS = 16 };
    const BoundContraction *bound = task->bound;
    bool scattered = bound->step != 1 && chunk.channels > NEAR_CHANNELS && task->columns > GROUP_COLUMNS / 2;
    int64_t *offsets = space->offsets;
    float *gathered = space->gathered;
    space->taps->offsets[0] = 0;
    if (bound->sliding)
        find_taps(bound, chunk, space->taps);
    for (RowTile *tile = space->tiles; tile < space->tiles + space->tile_count; tile++) {
        if (!scattered && point_at_x(task, space, tile, chunk.channel))
            continue;
        if (scattered || space->row_step == 1 || !point_along_line(task, space, tile, chunk, offsets))
            gather_tile(task, space, tile, chunk, offsets, gathered);
        offsets += chunk.taps;
        gathered += chunk.channels * chunk.taps * tile->count;
    }
}

/* Where the weights of the next block lie: in this task, or else in the one that is likely to follow. */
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
    return packed_offset(task->bound->plan->kernels, filter, chunk, column);
}

/* A matrix times a vector, either way round, where both operands are dense along the sum. */
static bool suits_dots(const BoundContraction *bound)
{
    const Filter *filter = &bound->filter;
    return !bound->sliding && bound->step == 1 && filter->taps == 1 && filter->channel_stride == 1 &&
           MIN(bound->rows.total, filter->columns) <= 2;
}

static void multiply_block(const ContractTask *task, const Workspace *space, Chunk chunk, int64_t column,
                           ProductBlock *block)
{
    const PackedContraction *plan = task->bound->plan;
    const ProductKernels *kernels = plan->kernels;
    const Filter *filter = &task->bound->filter;
    void (*multiply)(const ProductBlock *) = kernels->multiply;
    if (plan->packed) {
        block->w = task->w + packed_offset(kernels, filter, chunk, column);
        block->w_later =
            weights_ahead(plan, task->w - plan->packed + next_offset(task, chunk, column + block->columns),
                          round_up(block->columns, kernels->panel) * chunk.taps * chunk.channels);
    } else if (suits_dots(task->bound)) {
        block->w = task->w + column * filter->column_stride + chunk.channel;
        block->w_stride = filter->column_stride;
        multiply = kernels->dot;
    } else if (space->tile_count == 1 && filter->taps == 1 && filter->column_stride == 1 &&
               filter->channel_stride != 0 && block->columns % kernels->lanes == 0) {
        block->w = task->w + column + chunk.channel * filter->channel_stride; /* used once, so not packed */
        block->w_stride = filter->channel_stride;
    } else if (chunk.taps > 0) {
        block->w = space->panels;
        pack_chunk(kernels, filter, chunk, task->w + column * filter->column_stride, block->columns, NULL,
                   space->panels);
    }
    multiply(block);
}

static void multiply_chunk(const ContractTask *task, const Workspace *space, Chunk chunk)
{
    enum { CACHED_FLOATS = 512 << 10 };
    const BoundContraction *bound = task->bound;
    bool large = bound->rows.total * bound->columns.total > CACHED_FLOATS;
    int64_t end = task->column + task->columns, width = GROUP_COLUMNS;
    if (bound->plan->packed) /* shallow weights leave room for more columns */
        width *= MAX(CHUNK_DEPTH / 2 / MAX(chunk.taps * chunk.channels, 1), 1);
    for (int64_t column = task->column; column < end; column += width) {
        ProductBlock block = {.tiles = space->tiles,
                              .tile_count = space->tile_count,
                              .taps = chunk.taps,
                              .depth = chunk.channels,
                              .columns = MIN(end - column, width),
                              .fetches_result = large && (chunk.first || chunk.last),
                              .destination =
                                  task_destination(task, task->row, column, chunk.first, chunk.last)};
        multiply_block(task, space, chunk, column, &block);
    }
}

static void move_to_next_group(ContractTask *task, const Workspace *space)
{
    const Filter *filter = &task->bound->filter;
    task->w += group_stride(task->bound->plan, filter);
    task->first_column += filter->columns;
    task->result_offset += filter->columns;
    for (RowTile *tile = space->tiles; tile < space->tiles + space->tile_count; tile++)
        for (int i = 0; i < tile->count; i++)
            tile->rows[i] += filter->channels * tile->step;
}

void product_run(const ContractTask *task)
{
    const BoundContraction *bound = task->bound;
    Workspace space = carve_workspace(bound, &(Carver){.base = task->scratch});
    lay_out_tiles(task, &space);
    if (bound->sliding)
        find_positions(bound, task->row, task->rows, space.positions);
    Chunk chunk = first_chunk(&bound->filter);
    do {
        Chunk of_all_groups = chunk;
        of_all_groups.channels *= task->groups;
        prepare_tiles(task, &space, of_all_groups);
        ContractTask group = *task;
        multiply_chunk(&group, &space, chunk);
        for (int64_t i = 1; i < task->groups; i++) {
            move_to_next_group(&group, &space);
            multiply_chunk(&group, &space, chunk);
        }
    } while (next_chunk(&bound->filter, &chunk));
    task_finish_rows(task, task->row, task->rows);
}
