/* Depthwise convs, convs in groups of QUAD channels, and windows. The elements that a tile of positions reads
 * are looked up once, and then serve all the channels. */
#include "runtime/cpu/contract/bound.h"

#include <math.h>

typedef struct Workspace {
    Position *positions;
    TapTable *taps;
    const float *(*sources)[TILE_ROWS];
    float *padding, *panels;
} Workspace;

static bool packs_weights(const BoundContraction *bound)
{
    return bound->plan->spec.kind == CONTRACT_CONV && !bound->plan->packed;
}

static Workspace carve_workspace(const BoundContraction *bound, Carver *carver)
{
    int64_t columns = round_up(bound->columns.size, bound->plan->kernels->lanes);
    Workspace space;
    space.positions = carve(carver, bound->rows.size, sizeof(Position));
    space.taps = carve(carver, 1, sizeof(TapTable));
    space.sources = carve(carver, CHUNK_TAPS, sizeof *space.sources);
    space.padding = carve(carver, columns, sizeof(float));
    space.panels =
        carve(carver, packs_weights(bound) ? columns * bound->filter.chunk_taps * bound->filter.channels : 0,
              sizeof(float));
    return space;
}

size_t channelwise_scratch(const BoundContraction *bound)
{
    Carver carver = {0};
    carve_workspace(bound, &carver);
    return carver.used;
}

static void find_tile_sources(const ContractTask *task, const Workspace *space, const Position *positions,
                              const ChannelBlock *block)
{
    bool inside = true;
    for (int i = 0; i < block->count; i++)
        inside &= positions[i].inside;
    if (inside) {
        for (int i = 0; i < block->count; i++) {
            const float *origin = task->x + positions[i].origin;
            for (int tap = 0; tap < block->taps; tap++)
                space->sources[tap][i] = origin + space->taps->offsets[tap];
        }
        return;
    }
    for (int tap = 0; tap < block->taps; tap++)
        if (!find_sources(task, positions, 1, block->count, space->taps->reach[tap], space->padding,
                          space->sources[tap]))
            space->sources[tap][0] = NULL;
}

static const float *chunk_weights(const ContractTask *task, const Workspace *space, Chunk chunk)
{
    const PackedContraction *plan = task->bound->plan;
    const Filter *filter = &task->bound->filter;
    if (plan->packed)
        return task->w + packed_offset(plan->kernels, filter, chunk, task->column);
    if (packs_weights(task->bound) && chunk.taps > 0)
        pack_chunk(plan->kernels, filter, chunk, task->w + task->column * filter->column_stride,
                   task->columns, NULL, space->panels);
    return space->panels;
}

static void run_tiles(const ContractTask *task, const Workspace *space, Chunk chunk)
{
    const BoundContraction *bound = task->bound;
    ChannelBlock block = {.kind = bound->plan->spec.kind,
                          .sources = space->sources,
                          .padding = space->padding,
                          .taps = chunk.taps,
                          .depth = (int)chunk.channels,
                          .step = bound->step,
                          .channels = task->columns,
                          .result_stride = bound->result_stride,
                          .w = chunk_weights(task, space, chunk)};
    find_positions(bound, task->row, task->rows, space->positions);
    for (int64_t row = 0; row < task->rows; row += TILE_ROWS) {
        block.count = (int)MIN(task->rows - row, TILE_ROWS);
        block.destination = task_destination(task, task->row + row, task->column, chunk.first, chunk.last);
        find_tile_sources(task, space, space->positions + row, &block);
        bound->plan->channelwise->combine_tile(&block);
    }
}

bool suits_strips(const BoundContraction *bound)
{
    const SpatialAxis *axis = &bound->axes[LAST_AXIS];
    int64_t width = bound->filter.window[LAST_AXIS];
    return bound->plan->spec.kind == CONTRACT_CONV && bound->filter.channels == 1 &&
           (width == 3 || width == 5 || width == 7) && axis->stride <= 2 && axis->dilation == 1 &&
           axis->input_dilation == 1 && bound->step == 1 && bound->filter.taps <= CHUNK_TAPS &&
           bound->filter.columns % bound->plan->kernels->lanes == 0;
}

/* Runs `count` positions that lie in one line of the result. */
static void run_line(const ContractTask *task, const Workspace *space, StripBlock block, int64_t row,
                     int64_t count)
{
    enum { MOST_LINES = CHUNK_TAPS / 3 };
    const SpatialAxis *axis = &task->bound->axes[LAST_AXIS];
    const float *lines[MOST_LINES] = {0}, *sources[MOST_LINES][STRIP_SOURCES];
    int first_taps[MOST_LINES], span = (STRIP - 1) * block.stride + block.width;
    Position position;
    int64_t start = find_line(task->bound, row, &position);
    for (int tap = 0; tap < block.taps; tap += block.width)
        if (find_sources(task, &position, 1, 1, space->taps->reach[tap], NULL, &lines[block.lines]))
            first_taps[block.lines++] = tap;
    block.sources = sources;
    block.first_taps = first_taps;
    for (int64_t done = 0; done < count; done += STRIP) {
        for (int64_t j = 0, place = start + done * block.stride; j < span; j++, place++) {
            bool inside = (uint64_t)place < (uint64_t)axis->places;
            for (int line = 0; line < block.lines; line++)
                sources[line][j] = inside ? lines[line] + place * axis->x_stride : space->padding;
        }
        block.count = (int)MIN(count - done, STRIP);
        block.destination = task_destination(task, row + done, task->column, true, true);
        task->bound->plan->channelwise->convolve_strip(&block);
    }
}

static void run_strips(const ContractTask *task, const Workspace *space, Chunk chunk)
{
    const BoundContraction *bound = task->bound;
    const SpatialAxis *axis = &bound->axes[LAST_AXIS];
    StripBlock block = {.width = (int)bound->filter.window[LAST_AXIS],
                        .stride = (int)axis->stride,
                        .taps = chunk.taps,
                        .ahead = STRIP * axis->stride * axis->x_stride,
                        .channels = task->columns,
                        .result_stride = bound->result_stride,
                        .w = chunk_weights(task, space, chunk)};
    for (int64_t row = task->row, end = row + task->rows, count; row < end; row += count) {
        count = MIN(end - row, axis->outputs - row % axis->outputs);
        run_line(task, space, block, row, count);
    }
}

void channelwise_run(const ContractTask *whole)
{
    const BoundContraction *bound = whole->bound;
    ContractTask task = *whole;
    task.x += task.column * bound->step;
    Workspace space = carve_workspace(bound, &(Carver){.base = task.scratch});
    for (int64_t i = 0; i < task.columns; i++)
        space.padding[i] = bound->plan->spec.kind == CONTRACT_WINDOW_MAX ? -INFINITY : 0;
    Chunk chunk = first_chunk(&bound->filter);
    do {
        find_taps(bound, chunk, space.taps);
        (suits_strips(bound) ? run_strips : run_tiles)(&task, &space, chunk);
    } while (next_chunk(&bound->filter, &chunk));
    task_finish_rows(&task, task.row, task.rows);
}
