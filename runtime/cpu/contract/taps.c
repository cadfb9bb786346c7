#include "runtime/cpu/contract/taps.h"

static WindowPosition position_at(const BoundContraction *bound, int64_t image, const int64_t *index)
{
    WindowPosition position = {.image = image * bound->x_stride, .inside = true};
    position.origin = position.image;
    for (int i = 0; i < MAX_SPATIAL; i++) {
        const SpatialAxis *axis = &bound->axes[i];
        position.start[i] = index[i] * axis->stride - axis->low;
        if ((uint64_t)position.start[i] < (uint64_t)axis->inside)
            position.origin += position.start[i] * axis->x_stride;
        else
            position.inside = false;
    }
    return position;
}

/* Increments a row-major index, and returns whether it wrapped around. */
static bool advance(int64_t index[MAX_SPATIAL], const int64_t sizes[MAX_SPATIAL])
{
    for (int i = MAX_SPATIAL - 1; i >= 0; i--) {
        if (++index[i] < sizes[i])
            return false;
        index[i] = 0;
    }
    return true;
}

/* Turns a flat index into a row-major one, and returns what is left beyond the first axis. */
static int64_t unravel(int64_t flat, const int64_t sizes[MAX_SPATIAL], int64_t index[MAX_SPATIAL])
{
    for (int i = MAX_SPATIAL - 1; i >= 0; i--) {
        index[i] = flat ? flat % sizes[i] : 0;
        flat = flat ? flat / sizes[i] : 0;
    }
    return flat;
}

void find_positions(const BoundContraction *bound, int64_t row, int64_t rows, WindowPosition *positions)
{
    int64_t sizes[MAX_SPATIAL] = {bound->axes[0].outputs, bound->axes[1].outputs, bound->axes[2].outputs};
    int64_t index[MAX_SPATIAL], image = unravel(row, sizes, index);
    const SpatialAxis *last = &bound->axes[LAST_AXIS];
    for (int64_t i = 0, count; i < rows; i += count) {
        const WindowPosition first = positions[i] = position_at(bound, image, index);
        /* Most windows are the one before, moved along its line. */
        int64_t most = first.inside ? MIN(rows - i, last->outputs - index[LAST_AXIS]) : 1;
        for (count = 1; count < most && first.start[LAST_AXIS] + count * last->stride < last->inside;
             count++) {
            positions[i + count] = first;
            positions[i + count].start[LAST_AXIS] += count * last->stride;
            positions[i + count].origin += count * last->stride * last->x_stride;
        }
        index[LAST_AXIS] += count - 1;
        image += advance(index, sizes);
    }
}

int64_t find_line(const BoundContraction *bound, int64_t row, WindowPosition *line)
{
    find_positions(bound, row, 1, line);
    int64_t start = line->start[LAST_AXIS];
    line->start[LAST_AXIS] = 0;
    return start;
}

void find_taps(const BoundContraction *bound, Chunk chunk, TapTable *table)
{
    int64_t index[MAX_SPATIAL];
    unravel(chunk.tap, bound->filter.window, index);
    for (int tap = 0; tap < chunk.taps; tap++, advance(index, bound->filter.window)) {
        table->offsets[tap] = 0;
        for (int i = 0; i < MAX_SPATIAL; i++) {
            const SpatialAxis *axis = &bound->axes[i];
            table->reach[tap][i] = index[i] * axis->dilation;
            table->offsets[tap] += axis->inside ? table->reach[tap][i] * axis->x_stride : 0;
        }
    }
}

bool find_sources(const ContractTask *task, const WindowPosition *positions, int64_t spacing, int count,
                  const int64_t reach[MAX_SPATIAL], const float *padding, const float **sources)
{
    bool any = false;
    for (int i = 0; i < count; i++) {
        const float *source = find_source(task, &positions[i * spacing], reach);
        sources[i] = source ? source : padding;
        any |= source != NULL;
    }
    return any;
}
