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

/* The lines of the result from a position's on, up to `most`, whose windows meet no padding above or below.
 * Their taps differ only by a stride. Any other line stands alone. */
static int64_t count_like_lines(const BoundContraction *bound, const WindowPosition *position, int64_t most)
{
    const SpatialAxis *axis = &bound->axes[LAST_AXIS - 1];
    int64_t start = position->start[LAST_AXIS - 1];
    if ((uint64_t)start >= (uint64_t)axis->inside)
        return 1;
    int64_t left = axis->outputs - (start + axis->low) / axis->stride;
    return MIN(MIN(divide_up(axis->inside - start, axis->stride), left), most);
}

/* Runs a part of a line from `row` on, or some whole lines, and returns the number of their rows. */
static int64_t run_lines(const ContractTask *task, Chunk chunk, const PlaneTaps *taps, int64_t row)
{
    const BoundContraction *bound = task->bound;
    const SpatialAxis *axis = &bound->axes[LAST_AXIS];
    int64_t rest = task->row + task->rows - row, count = MIN(rest, axis->outputs - row % axis->outputs);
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
    args.lines = count == axis->outputs ? count_like_lines(bound, &position, rest / count) : 1;
    args.line_stride = args.lines > 1 ? axis[-1].stride * axis[-1].x_stride : 0;
    args.lowest = start;
    args.highest = start + (bound->filter.window[LAST_AXIS] - 1) * axis->dilation;
    const float *line = NULL;
    for (int tap = 0; tap < chunk.taps; tap++) {
        if (tap == 0 || taps->along[tap] == 0)
            find_sources(task, &position, 1, 1, taps->across.reach[tap], NULL, &line);
        if (line)
            found[args.tap_count++] = (LineTap){line, start + taps->along[tap], taps->weights[tap]};
    }
    bound->packed->channelwise->combine_lines(&args);
    return args.lines * count;
}

void planar_run_task(const ContractTask *task)
{
    const Filter *filter = &task->bound->filter;
    Chunk chunk = first_chunk(filter);
    do {
        PlaneTaps taps;
        find_plane_taps(task, chunk, &taps);
        for (int64_t row = task->row; row < task->row + task->rows;)
            row += run_lines(task, chunk, &taps, row);
    } while (next_chunk(filter, &chunk));
    task_finish_rows(task, task->row, task->rows);
}
