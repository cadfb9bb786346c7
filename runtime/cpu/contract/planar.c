#include "runtime/cpu/contract/planar.h"

#include "runtime/cpu/contract/taps.h"

/* The taps of a chunk, with their reach along a line apart from their reach across the lines. */
typedef struct PlaneTaps {
    TapTable across;
    int64_t along[CHUNK_TAPS];
    float weights[CHUNK_TAPS];
} PlaneTaps;

static void find_plane_taps(const ContractTask *task, Chunk chunk, PlaneTaps *taps)
{
    const BoundContraction *bound = task->bound;
    find_taps(bound, chunk, &taps->across);
    for (int tap = 0; tap < chunk.taps; tap++) {
        taps->along[tap] = taps->across.reach[tap][LAST_AXIS];
        taps->across.reach[tap][LAST_AXIS] = 0;
        taps->weights[tap] = bound->packed->spec.kind == CONTRACT_CONV
                                 ? task->w[tap_offset(&bound->filter, chunk.tap + tap)]
                                 : 1;
    }
}

static void run_line(const ContractTask *task, Chunk chunk, const PlaneTaps *taps, int64_t row, int64_t count)
{
    const BoundContraction *bound = task->bound;
    const SpatialAxis *axis = &bound->axes[LAST_AXIS];
    LineTap found[CHUNK_TAPS];
    PlanarArguments args = {.kind = bound->packed->spec.kind,
                            .taps = found,
                            .count = count,
                            .stride = axis->stride,
                            .places = axis->places,
                            .element_stride = axis->x_stride,
                            .destination = task_destination(task, row, 0, chunk.first, chunk.last)};
    WindowPosition position;
    int64_t start = find_line(bound, row, &position);
    args.lowest = start;
    args.highest = start + (bound->filter.window[LAST_AXIS] - 1) * axis->dilation;
    const float *line = NULL;
    for (int tap = 0; tap < chunk.taps; tap++) {
        if (tap == 0 || taps->along[tap] == 0)
            find_sources(task, &position, 1, 1, taps->across.reach[tap], NULL, &line);
        if (line)
            found[args.tap_count++] = (LineTap){line, start + taps->along[tap], taps->weights[tap]};
    }
    bound->packed->channelwise->combine_line(&args);
}

void planar_run_task(const ContractTask *task)
{
    const Filter *filter = &task->bound->filter;
    int64_t length = task->bound->axes[LAST_AXIS].outputs;
    Chunk chunk = first_chunk(filter);
    do {
        PlaneTaps taps;
        find_plane_taps(task, chunk, &taps);
        for (int64_t row = task->row, end = row + task->rows, count; row < end; row += count) {
            count = MIN(end - row, length - row % length);
            run_line(task, chunk, &taps, row, count);
        }
    } while (next_chunk(filter, &chunk));
    task_finish_rows(task, task->row, task->rows);
}
