/* Which elements of x the taps of a sliding window read. A line is a run of elements along the last axis.
 *
 * Most windows lie wholly inside x, and a tap is then a fixed offset from the window's origin. Only at the
 * edges, and in a dilated input, must each tap be looked up along each axis. */
#ifndef DIMC_RUNTIME_CPU_CONTRACT_TAPS_H
#define DIMC_RUNTIME_CPU_CONTRACT_TAPS_H

#include "runtime/cpu/contract/task.h"

/* Where the window of one row of the result lies. */
typedef struct WindowPosition {
    int64_t image;              /* the offset of its image in x */
    int64_t start[MAX_SPATIAL]; /* the place of its first tap */
    bool inside;                /* no tap meets padding */
    int64_t origin;             /* if so, the offset of its first tap in x */
} WindowPosition;

/* How far each tap of a chunk lies from the window's first. */
typedef struct TapTable {
    int64_t reach[CHUNK_TAPS][MAX_SPATIAL]; /* in places, along each axis */
    int64_t offsets[CHUNK_TAPS];            /* in x, for a window that is inside */
} TapTable;

/* Adds the offset of the element at a place. Returns false for padding, or for a gap of the dilation. */
static inline bool add_place(const SpatialAxis *axis, int64_t place, int64_t *offset)
{
    if ((uint64_t)place >= (uint64_t)axis->places)
        return false;
    if (axis->input_dilation == 2) { /* the usual one, without a division */
        if (place & 1)
            return false;
        place >>= 1;
    } else if (axis->input_dilation > 2) {
        if (place % axis->input_dilation != 0)
            return false;
        place /= axis->input_dilation;
    }
    *offset += place * axis->x_stride;
    return true;
}

/* Adds the offset of a window's line (i, j), at place 0 of the last axis. Returns false if it is padding. */
static inline bool add_line(const BoundContraction *bound, const WindowPosition *position, int64_t i,
                            int64_t j, int64_t *offset)
{
    const SpatialAxis *axes = bound->axes;
    return add_place(&axes[0], position->start[0] + i * axes[0].dilation, offset) &&
           add_place(&axes[1], position->start[1] + j * axes[1].dilation, offset);
}

/* The element that one tap reads at a position, or NULL for padding. */
static inline const float *find_source(const ContractTask *task, const WindowPosition *position,
                                       const int64_t reach[MAX_SPATIAL])
{
    const SpatialAxis *axes = task->bound->axes;
    int64_t offset = position->image;
    bool found = add_place(&axes[1], position->start[1] + reach[1], &offset) &&
                 add_place(&axes[2], position->start[2] + reach[2], &offset) &&
                 add_place(&axes[0], position->start[0] + reach[0], &offset);
    return found ? task->x + offset : NULL;
}

void find_positions(const BoundContraction *bound, int64_t row, int64_t rows, WindowPosition *positions);
/* Finds a row's position, and moves it to place 0 of the last axis. Returns the place that it had there. */
int64_t find_line(const BoundContraction *bound, int64_t row, WindowPosition *line);
void find_taps(const BoundContraction *bound, Chunk chunk, TapTable *table);
/* Sets sources[i] to the element that one tap reads at positions[i * spacing], or to `padding`. Returns false
 * if all are padding. */
bool find_sources(const ContractTask *task, const WindowPosition *positions, int64_t spacing, int count,
                  const int64_t reach[MAX_SPATIAL], const float *padding, const float **sources);

#endif
