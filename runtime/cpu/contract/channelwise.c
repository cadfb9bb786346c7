#include "runtime/cpu/contract/channelwise.h"

#include "runtime/cpu/contract/taps.h"

#include <math.h>

typedef struct ChannelwiseScratch {
    WindowPosition *positions;
    TapTable *taps;
    const float *(*sources)[TILE_ROWS];
    float *padding, *panels;
} ChannelwiseScratch;

static bool packs_weights(const BoundContraction *bound)
{
    return bound->packed->spec.kind == CONTRACT_CONV && !bound->packed->panels;
}

static ChannelwiseScratch carve_scratch(const BoundContraction *bound, Carver *carver)
{
    int64_t columns = round_up(bound->columns.size, bound->packed->gemm->lanes);
    ChannelwiseScratch scratch;
    scratch.positions = carve(carver, bound->rows.size, sizeof(WindowPosition));
    scratch.taps = carve(carver, 1, sizeof(TapTable));
    scratch.sources = carve(carver, CHUNK_TAPS, sizeof *scratch.sources);
    scratch.padding = carve(carver, columns, sizeof(float));
    scratch.panels =
        carve(carver, packs_weights(bound) ? columns * bound->filter.chunk_taps * bound->filter.channels : 0,
              sizeof(float));
    return scratch;
}

size_t channelwise_scratch_bytes(const BoundContraction *bound)
{
    Carver carver = {0};
    carve_scratch(bound, &carver);
    return carver.used;
}

static void find_tile_sources(const ContractTask *task, const ChannelwiseScratch *scratch,
                              const WindowPosition *positions, const ChannelwiseArguments *args)
{
    bool inside = true;
    for (int i = 0; i < args->count; i++)
        inside &= positions[i].inside;
    if (inside) {
        for (int i = 0; i < args->count; i++) {
            const float *origin = task->x + positions[i].origin;
            for (int tap = 0; tap < args->taps; tap++)
                scratch->sources[tap][i] = origin + scratch->taps->offsets[tap];
        }
        return;
    }
    for (int tap = 0; tap < args->taps; tap++)
        if (!find_sources(task, positions, 1, args->count, scratch->taps->reach[tap], scratch->padding,
                          scratch->sources[tap]))
            scratch->sources[tap][0] = NULL;
}

static const float *chunk_weights(const ContractTask *task, const ChannelwiseScratch *scratch, Chunk chunk)
{
    const PackedContraction *packed = task->bound->packed;
    const Filter *filter = &task->bound->filter;
    if (packed->panels)
        return task->w + packed_offset(packed->gemm, filter, chunk, task->column);
    if (packs_weights(task->bound) && chunk.taps > 0)
        pack_chunk(packed->gemm, filter, chunk, task->w + task->column * filter->column_stride, task->columns,
                   NULL, scratch->panels);
    return scratch->panels;
}

static void run_tiles(const ContractTask *task, const ChannelwiseScratch *scratch, Chunk chunk)
{
    const BoundContraction *bound = task->bound;
    ChannelwiseArguments args = {.kind = bound->packed->spec.kind,
                                 .sources = scratch->sources,
                                 .padding = scratch->padding,
                                 .taps = chunk.taps,
                                 .depth = (int)chunk.channels,
                                 .channel_stride = bound->channel_stride,
                                 .channels = task->columns,
                                 .result_stride = bound->result_stride,
                                 .w = chunk_weights(task, scratch, chunk)};
    find_positions(bound, task->row, task->rows, scratch->positions);
    for (int64_t row = 0; row < task->rows; row += TILE_ROWS) {
        args.count = (int)MIN(task->rows - row, TILE_ROWS);
        args.destination = task_destination(task, task->row + row, task->column, chunk.first, chunk.last);
        find_tile_sources(task, scratch, scratch->positions + row, &args);
        bound->packed->channelwise->combine_tile(&args);
    }
}

bool suits_depthwise_microkernel(const BoundContraction *bound)
{
    const SpatialAxis *axis = &bound->axes[LAST_AXIS];
    int64_t width = bound->filter.window[LAST_AXIS];
    return bound->packed->spec.kind == CONTRACT_CONV && bound->filter.channels == 1 &&
           (width == 3 || width == 5 || width == 7) && axis->stride <= 2 && axis->dilation == 1 &&
           axis->input_dilation == 1 && bound->channel_stride == 1 && bound->filter.taps <= CHUNK_TAPS &&
           bound->filter.columns % bound->packed->gemm->lanes == 0;
}

/* Runs `count` positions that lie in one line of the result. */
static void run_line(const ContractTask *task, const ChannelwiseScratch *scratch, DepthwiseArguments args,
                     int64_t row, int64_t count)
{
    const SpatialAxis *axis = &task->bound->axes[LAST_AXIS];
    const float *lines[MOST_DEPTHWISE_LINES] = {0}, *sources[MOST_DEPTHWISE_LINES][DEPTHWISE_SOURCES];
    int first_taps[MOST_DEPTHWISE_LINES], span = (DEPTHWISE_ROWS - 1) * args.stride + args.width;
    WindowPosition position;
    int64_t start = find_line(task->bound, row, &position);
    for (int tap = 0; tap < args.taps; tap += args.width) {
        lines[args.lines] = find_source(task, &position, scratch->taps->reach[tap]);
        if (lines[args.lines])
            first_taps[args.lines++] = tap;
    }
    args.sources = sources;
    args.first_taps = first_taps;
    for (int64_t done = 0; done < count; done += DEPTHWISE_ROWS) {
        for (int64_t j = 0, place = start + done * args.stride; j < span; j++, place++) {
            bool inside = (uint64_t)place < (uint64_t)axis->places;
            for (int line = 0; line < args.lines; line++)
                sources[line][j] = inside ? lines[line] + place * axis->x_stride : scratch->padding;
        }
        args.count = (int)MIN(count - done, DEPTHWISE_ROWS);
        args.destination = task_destination(task, row + done, task->column, true, true);
        task->bound->packed->channelwise->convolve_depthwise(&args);
    }
}

static void run_depthwise(const ContractTask *task, const ChannelwiseScratch *scratch, Chunk chunk)
{
    const BoundContraction *bound = task->bound;
    const SpatialAxis *axis = &bound->axes[LAST_AXIS];
    DepthwiseArguments args = {.width = (int)bound->filter.window[LAST_AXIS],
                               .stride = (int)axis->stride,
                               .taps = chunk.taps,
                               .prefetch_distance = DEPTHWISE_ROWS * axis->stride * axis->x_stride,
                               .channels = task->columns,
                               .result_stride = bound->result_stride,
                               .w = chunk_weights(task, scratch, chunk)};
    for (int64_t row = task->row, end = row + task->rows, count; row < end; row += count) {
        count = MIN(end - row, axis->outputs - row % axis->outputs);
        run_line(task, scratch, args, row, count);
    }
}

void channelwise_run_task(const ContractTask *whole)
{
    const BoundContraction *bound = whole->bound;
    ContractTask task = *whole;
    task.x += task.column * bound->channel_stride;
    ChannelwiseScratch scratch = carve_scratch(bound, &(Carver){.base = task.scratch});
    for (int64_t i = 0; i < task.columns; i++)
        scratch.padding[i] = bound->packed->spec.kind == CONTRACT_WINDOW_MAX ? -INFINITY : 0;
    Chunk chunk = first_chunk(&bound->filter);
    do {
        find_taps(bound, chunk, scratch.taps);
        (suits_depthwise_microkernel(bound) ? run_depthwise : run_tiles)(&task, &scratch, chunk);
    } while (next_chunk(&bound->filter, &chunk));
    task_finish_rows(&task, task.row, task.rows);
}
