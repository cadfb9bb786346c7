/* How a bind cuts the iteration space of a loop into tasks and tiles.
 *
 * Axes that are contiguous in every access are merged first. Of those that are left, the last runs along the
 * columns of a tile and the one before it along the rows. A task is one tile's worth of the parallel axes,
 * with all of the reduced axes, so no two tasks add to the same sum. For a reduction of f32[2048, 768] in
 * small tiles:
 *
 *     over axis 1   a tile is 5 rows of 768, and a task is one tile; each row has a vector of partial sums
 *     over axis 0   a tile is 5 rows of 768, and the one task has 410 tiles; each column has a partial sum
 *
 * With more threads, the second case gets narrower tiles and so more tasks. The order in which a sum adds its
 * elements never depends on the threads. */
#ifndef DIMC_RUNTIME_CPU_LOOP_TILING_H
#define DIMC_RUNTIME_CPU_LOOP_TILING_H

#include "runtime/cpu/loop/loop.h"
#include "runtime/cpu/threads/job.h"

#include <stdatomic.h>

enum {
    SUBTILE_FLOATS = 1024,
    MAX_TILE_ROWS = 256,
    MAX_INVARIANT_LENGTH = 1024,
    MAX_TILE_AXES = MAX_RANK + 2,
    /* The room for a value in scratch memory. The padding keeps the values in different sets of the cache. */
    TILE_PADDING = 80,
    PADDED_SUBTILE = SUBTILE_FLOATS + 16,
};

typedef enum AxisRole {
    AXIS_PARALLEL,
    AXIS_REDUCED,
    /* An epilogue runs on blocks of a contraction's result, which is seen as a matrix. Each of its axes goes
     * into the number of the row or into that of the column. */
    AXIS_RESULT_ROW,
    AXIS_RESULT_COLUMN,
} AxisRole;

typedef struct TileAxis {
    int64_t size, tile_size;
    AxisRole role;
    int source; /* the formula's axis that has its strides; -1 for an added axis of size 1 */
} TileAxis;

/* The accesses whose next tile one pass asks for. */
typedef struct Prefetches {
    int count, accesses[MOST_PREFETCHES];
} Prefetches;

typedef struct Tiling {
    const Loop *loop;
    const Access *accesses;
    int rank;
    TileAxis axes[MAX_TILE_AXES];
    /* A short reduced axis would leave most of a vector idle, as the last axis of [N, C, 4] does in a sum
     * over the first and the last. So it is joined with the parallel axis around it, here to 4*C columns.
     * Each column is reduced on its own, and each segment of 4 columns at the end. 0 if there are no
     * segments. */
    int64_t segment_length;
    int64_t *strides; /* for each access: one for each axis, and then the one between segments */
    int64_t task_count, tiles_per_task;
    int64_t reduced_count;     /* the elements that go into one result of a reduction */
    int64_t saved_floats;      /* the room for one saved value of one tile */
    int64_t tiles_per_partial; /* after so many, a reduction's f32 partial results go into its f64 totals */
    int prefetched_axis;       /* the next tile along it is worth prefetching; or -1 */
    Prefetches *prefetches;    /* by microprogram */
    bool streams;              /* the loop moves more than the caches hold, so its stores go past them */
    bool saves_in_result;      /* saved value 0 lies in the loop's `idle_result`, and not in scratch memory */
    int axes_inside_rows; /* so many axes before that of the rows are gone through before the next rows are */
    bool is_empty;
    atomic_bool *found_bad_index; /* any thread may set it (gather.h) */
} Tiling;

static inline int64_t *tiling_strides(const Tiling *tiling, int access)
{
    return tiling->strides + (ptrdiff_t)access * (tiling->accesses->rank + 3);
}

static inline ptrdiff_t padded_tile_floats(const Loop *loop)
{
    return loop->tile_floats + TILE_PADDING;
}

Tiling *tiling_new(Arena *arena, const Loop *loop);
Work tiling_bind(Tiling *tiling, const Frame *frame, int threads); /* leaves `scratch_bytes` at 0 */
/* For a formula that reduces its last axis alone. The rows that it is given decide its tasks. */
void tiling_bind_rows(Tiling *tiling, const Frame *frame);
/* An epilogue has no tasks of its own, and the blocks that it is given decide its tiles. */
void tiling_bind_epilogue(Tiling *tiling, const Frame *frame);

#endif
