/* Depthwise convs and windows. The elements that a tile of positions reads are looked up once, and then serve
 * all the channels. */
#include "runtime/contract/plan.h"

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
        carve(carver, packs_weights(bound) ? columns * bound->filter.chunk_taps : 0, sizeof(float));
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
    const Contraction *plan = task->bound->plan;
    const Filter *filter = &task->bound->filter;
    if (plan->packed)
        return task->w + packed_offset(plan->kernels, filter, chunk, task->column);
    if (packs_weights(task->bound) && chunk.taps > 0)
        pack_chunk(plan->kernels, filter, chunk, task->w + task->column * filter->column_stride,
                   task->columns, NULL, space->panels);
    return space->panels;
}

void channelwise_run(const ContractTask *whole)
{
    const BoundContraction *bound = whole->bound;
    ContractTask task = *whole;
    task.x += task.column * bound->step;
    Workspace space = carve_workspace(bound, &(Carver){.base = task.scratch});
    ChannelBlock block = {.kind = bound->plan->spec.kind,
                          .sources = space.sources,
                          .padding = space.padding,
                          .step = bound->step,
                          .channels = task.columns,
                          .result_stride = bound->result_stride};
    for (int64_t i = 0; i < task.columns; i++)
        space.padding[i] = block.kind == CONTRACT_WINDOW_MAX ? -INFINITY : 0;
    find_positions(bound, task.row, task.rows, space.positions);
    Chunk chunk = first_chunk(&bound->filter);
    do {
        find_taps(bound, chunk, space.taps);
        block.taps = chunk.taps;
        block.w = chunk_weights(&task, &space, chunk);
        for (int64_t row = 0; row < task.rows; row += TILE_ROWS) {
            block.count = (int)MIN(task.rows - row, TILE_ROWS);
            block.target = task_target(&task, task.row + row, task.column, chunk.first, chunk.last);
            find_tile_sources(&task, &space, space.positions + row, &block);
            bound->plan->kernels->combine_channels(&block);
        }
    } while (next_chunk(&bound->filter, &chunk));
    task_finish_rows(&task, task.row, task.rows);
}
